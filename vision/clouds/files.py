"""Write a scene's mask and its quick-look picture."""

from pathlib import Path
from typing import Any

from vision.clouds.geotiff import write_mask
from vision.clouds.pipeline import cloud_mask
from vision.clouds.quicklook import draw_quicklook
from vision.clouds.reading import read_scene
from vision.media.pictures import save_png


def mask_file(source: Path, mask: Path, quicklook: Path) -> dict[str, Any]:
    """Return what was found, and where it was written."""
    scene = read_scene(source)
    result = cloud_mask(scene)
    write_mask(mask, result.mask, result.place)
    save_png(quicklook, draw_quicklook(scene, result.mask, result.pixels))
    return {
        "mask": mask,
        "cloud_fraction": result.cloud_fraction,
        "quicklook": quicklook,
        "legend": result.legend,
        "pixels": result.pixels,
    }
