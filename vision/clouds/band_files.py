"""Find the GeoTIFFs that together are one scene, and the scenes among the paths that users name."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from vision.batch import find_files
from vision.errors import InputError

_TIFF_SUFFIXES = ".tif", ".tiff"
_SUFFIXES = ".hdf", ".hdf4", ".npz", *_TIFF_SUFFIXES
_LABELS = ".truth.npz"
# A bare B1 is not enough: Landsat's files are named so, and its bands are numbered otherwise.
_BAND = re.compile(r"(.*sur_refl_b0|.*M[OY]D09.*[._]B0)([1-7])(\D.*)", re.IGNORECASE)

BandSet = dict[str, Path]


def sets_in(folder: Path) -> list[BandSet]:
    """Files whose names differ only in the band's number belong together."""
    sets: dict[tuple[str, str], BandSet] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in _TIFF_SUFFIXES and (match := _BAND.fullmatch(path.name)):
            sets.setdefault((match[1], match[3]), {})[f"b0{match[2]}"] = path
    return list(sets.values())


def set_of(path: Path) -> BandSet:
    """`path` is one band's file, or the folder of one scene."""
    if path.is_dir():
        if len(sets := sets_in(path)) > 1:
            raise InputError(path, f"holds {len(sets)} scenes; name one band's file of one of them")
        return sets[0]
    for bands in sets_in(path.parent):
        if path in bands.values():
            return bands
    raise InputError(path, "not a MODIS band; expected sur_refl_b01 to sur_refl_b07 in the name")


def find_scenes(paths: Sequence[Path], out: Path, outputs: tuple[str, ...]) -> list[Path]:
    """Return one path for each scene. A scene's other layers, and earlier `outputs`, give none."""
    named, sets_beside = set(paths), cache(sets_in)
    files = find_files(paths, _SUFFIXES, leave_out=out)
    files = [file for file in files if file in named or not file.name.endswith((_LABELS, *outputs))]
    homes = {file.parent for file in files if _BAND.fullmatch(file.name)}
    scenes: list[Path] = []
    taken: set[Path] = set()
    for file in files:
        if (
            file.parent not in homes
            or file.suffix.lower() not in _TIFF_SUFFIXES
            or not file.exists()
        ):
            scenes.append(file)
            continue
        sets = sets_beside(file.parent)
        for bands in sets:
            if file in bands.values() and file not in taken:
                taken.update(bands.values())
                whole_folder = file not in named and len(sets) == 1 and file.parent.stem
                scenes.append(file.parent if whole_folder else file)
    return scenes or list(paths)
