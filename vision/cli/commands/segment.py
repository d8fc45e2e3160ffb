"""`kvision segment`: cut pictures into segments, or sort their pixels into fuzzy classes."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import click

from vision.cli.folder_batch import Record, batch_options, run_into_folder
from vision.cli.startup import quick_start

ENDINGS = ".labels.png", ".preview.jpg", ".memberships.npy"


@click.command("segment")
@batch_options
@click.option(
    "--clusters",
    type=click.IntRange(1, 64),
    help="Sort pixels into so many classes of brightness or colour, as for a scan's tissues.",
)
@click.option(
    "--detail",
    default=0.5,
    type=click.FloatRange(0, 1),
    help="More gives more segments, or classes that are smoothed less.",
)
@click.option("--memberships", is_flag=True, help="Also write each pixel's fuzzy memberships.")
def command(
    paths: tuple[Path, ...], clusters: int | None, detail: float, memberships: bool, **batch: Any
) -> None:
    """Cut pictures into segments with fuzzy c-means.

    PATHS are pictures, or folders to search for them. Each gives NAME.labels.png, whose pixel
    values are segment numbers, and NAME.preview.jpg. The picture decides the number of segments.
    """
    if math.isnan(detail):  # NaN passes click's range
        raise click.BadParameter("expected 0 to 1", param_hint="--detail")
    with quick_start():
        from vision.batch import find_files
        from vision.media.suffixes import PICTURE_SUFFIXES
        from vision.segmentation.files import segment_file

    found, named = find_files(paths, PICTURE_SUFFIXES, leave_out=batch["out"]), set(paths)
    sources = [path for path in found if path in named or not path.name.endswith(ENDINGS)]
    work = partial(segment_file, clusters=clusters, detail=detail, memberships=memberships)
    run_into_folder(work, sources or paths, ENDINGS, _describe, **batch)


def _describe(record: Record) -> str:
    count = record["clusters"]
    return f"{count} cluster{'s' * (count != 1)} in {record['labels']}"
