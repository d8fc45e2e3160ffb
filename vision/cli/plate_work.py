"""What `kvision plates` does with one input, in whichever process gets it."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from vision.cli.plate_reports import PlateReport
from vision.media.pictures import load_picture, save_picture
from vision.media.suffixes import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from vision.plates.reader import shared_reader

ANNOTATED = ".plates.jpg"
SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES


def report_plates(
    task: tuple[Path, Path | None], *, options: dict[str, Any], cores: int
) -> PlateReport:
    """A task is the input, and the stem for its annotated pictures if they are wanted."""
    started = time.perf_counter()
    if task[0].suffix.lower() in VIDEO_SUFFIXES:
        report = _read_video(*task, options, cores)
    else:
        report = _read_still(*task, options)
    return replace(report, seconds_taken=time.perf_counter() - started)


def _read_still(source: Path, stem: Path | None, options: dict[str, Any]) -> PlateReport:
    picture = load_picture(source)
    plates = shared_reader(**options).read(picture)
    if stem:
        from vision.plates.annotate import annotate

        save_picture(Path(f"{stem}{ANNOTATED}"), annotate(picture, plates))
    return PlateReport(tuple(plates), (picture.shape[1], picture.shape[0]))


def _read_video(
    source: Path, stem: Path | None, options: dict[str, Any], cores: int
) -> PlateReport:
    from vision.recorder import tag_video

    settings = {
        f"plate_{name}": options[name] for name in ("formats", "models", "reader", "corners")
    }
    video = tag_video(source, jobs=cores, region=options["region"], **settings)
    vehicles = tuple(v for v in video.vehicles if v.plate.confidence >= options["min_confidence"])
    for number, vehicle in enumerate(vehicles, 1):
        if stem and vehicle.crop is not None:
            save_picture(Path(f"{stem}.{number}.{vehicle.plate.text}{ANNOTATED}"), vehicle.crop)
    problem = (
        video.problem and f"read {video.covered:.1f} of {video.duration:.1f} s: {video.problem}"
    )
    return PlateReport(vehicles, video.size, problem=problem)
