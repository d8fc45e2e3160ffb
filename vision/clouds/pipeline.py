"""`cloud_mask`: from a file or a set of bands to the mask."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from vision.clouds.detect import detect
from vision.clouds.reading import SceneSource, read_scene
from vision.clouds.scene import LEGEND, Cover, Grid, Scene, Swath


@dataclass(frozen=True, slots=True, eq=False)
class CloudMask:
    mask: np.ndarray = field(repr=False)
    """uint8 values of `Cover`: 0 clear, 1 cloud, 2 snow, 3 smoke, 255 no data."""
    cloud_fraction: float | None
    """Of the pixels that have data, or None if none has."""
    pixels: dict[str, int]
    """How many there are of each meaning in `legend`."""
    place: Grid | Swath | None = field(repr=False)

    @property
    def legend(self) -> dict[int, str]:
        return {int(cover): meaning for cover, (meaning, _) in LEGEND.items()}

    def save(self, path: str | PathLike[str]) -> None:
        """Write a GeoTIFF with the legend and its colours."""
        from vision.clouds.geotiff import write_mask

        write_mask(Path(path), self.mask, self.place)


def cloud_mask(source: SceneSource | Scene) -> CloudMask:
    """Tell cloud, snow and smoke from the ground.

    Parameters
    ----------
    source : path or mapping
        A Level-1B 1 km granule, a MOD09GA or MOD09A1 tile, a folder of per-band GeoTIFFs or one of
        them, or an `.npz` file. Or the same arrays as in that: `b01` to `b36`, whichever exist,
        as reflectances from 0 to 1 or as kelvin, NaN where missing, and optionally `solar_zenith`.

    Examples
    --------
    >>> cloud_mask({"b01": [[0.04, 0.7]], "b03": [[0.02, 0.7]], "b07": [[0.06, 0.4]]}).mask.tolist()
    [[0, 1]]
    """
    scene = source if isinstance(source, Scene) else read_scene(source)
    mask = detect(scene)
    counts = {cover: int(np.count_nonzero(mask == cover.value)) for cover in Cover}
    seen = mask.size - counts[Cover.NO_DATA]
    pixels = {LEGEND[cover][0]: count for cover, count in counts.items()}
    return CloudMask(mask, counts[Cover.CLOUD] / seen if seen else None, pixels, scene.place)
