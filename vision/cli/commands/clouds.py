"""`kvision clouds`: mask cloud, snow and smoke in MODIS scenes."""

import logging
from pathlib import Path
from typing import Any

import click

from vision.cli.folder_batch import Record, batch_options, run_into_folder
from vision.cli.startup import quick_start

ENDINGS = ".clouds.tif", ".quicklook.png"


@click.command("clouds")
@batch_options
def command(paths: tuple[Path, ...], **batch: Any) -> None:
    """Mask cloud, snow and smoke in MODIS scenes.

    PATHS are Level-1B 1 km granules, MOD09GA or MOD09A1 tiles, per-band GeoTIFFs, .npz band sets,
    or folders to search for them. Each scene gives NAME.quicklook.png and NAME.clouds.tif: 0 clear,
    1 cloud, 2 snow, 3 smoke, 255 no data.
    """
    logging.getLogger("rasterio").setLevel(logging.ERROR)  # a damaged file gets one line, ours
    with quick_start():
        from vision.clouds.band_files import find_scenes
        from vision.clouds.files import mask_file

    run_into_folder(
        mask_file, find_scenes(paths, batch["out"], ENDINGS), ENDINGS, _describe, **batch
    )


def _describe(record: Record) -> str:
    fraction = record["cloud_fraction"]
    return f"{'no data' if fraction is None else f'{fraction:.1%} cloud'} in {record['mask']}"
