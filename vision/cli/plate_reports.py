"""The forms in which `kvision plates` prints what it read."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vision.cli.output import print_json, print_text
from vision.cli.sheets import print_row
from vision.records import Plate, Vehicle

CSV_HEADER = [
    "source",
    "text",
    "confidence",
    "region",
    "color",
    "x",
    "y",
    "width",
    "height",
    "start",
    "end",
    "status",
    "problem",
]


@dataclass(frozen=True)
class PlateReport:
    """What one still or video holds."""

    found: tuple[Plate | Vehicle, ...]
    size: tuple[int, int]
    seconds_taken: float = 0
    problem: str | None = None
    """Why a video was read only in part."""


def plate_record(found: Plate | Vehicle) -> dict[str, object]:
    if isinstance(found, Vehicle):
        times = {"start": round(found.start, 3), "end": round(found.end, 3)}
        return plate_record(found.plate) | times | {"direction": found.direction}
    return {
        "text": found.text,
        "confidence": round(found.confidence, 4),
        "box": found.box,
        "corners": found.corners,
        "region": found.region,
        "color": found.color,
        "character_confidences": [round(chance, 4) for chance in found.character_confidences],
        "matches_format": found.matches_format,
    }


def _plate(found: Plate | Vehicle) -> Plate:
    return found.plate if isinstance(found, Vehicle) else found


def _text(source: Path, report: PlateReport) -> None:
    for found in report.found:
        plate = _plate(found)
        notes = [plate.region, plate.color, *([] if plate.matches_format else ["unusual format"])]
        if isinstance(found, Vehicle):
            notes.append(f"{found.start:.1f} to {found.end:.1f} s")
        print_text(f"{source}: {plate.text}  {plate.confidence:.0%}  {', '.join(notes)}")
    if not report.found:
        print_text(f"{source}: no plate")


def _json(source: Path, report: PlateReport) -> None:
    record = {"source": str(source), "plates": [plate_record(found) for found in report.found]}
    print_json(record | ({"problem": report.problem} if report.problem else {}))


def _csv(source: Path, report: PlateReport) -> None:
    """An input without a plate still gets a row, so that none goes missing from the sheet."""
    status = "partial" if report.problem else "complete"
    about = {"source": source, "status": status, "problem": report.problem}
    for record in [plate_record(found) for found in report.found] or [{}]:
        box = dict(zip(("x", "y", "width", "height"), record.get("box", ()), strict=False))  # type: ignore[call-overload]
        print_row(CSV_HEADER, record | box | about)


def _openalpr(source: Path, report: PlateReport) -> None:
    """As `alpr -j`: confidences in percent, and flags as 0 or 1."""
    (width, height), milliseconds = report.size, round(report.seconds_taken * 1000, 3)
    results = []
    for index, plate in enumerate(map(_plate, report.found)):
        readings = [(plate.text, plate.confidence), *plate.alternatives]
        candidates = [
            {"plate": text, "confidence": round(100 * chance, 3), "matches_template": 0}
            for text, chance in readings
        ]
        candidates[0]["matches_template"] = int(plate.matches_format)
        details = {
            "plate_index": index,
            "region": plate.region,
            "region_confidence": 0,
            "processing_time_ms": milliseconds,
            "requested_topn": 10,
            "coordinates": [{"x": x, "y": y} for x, y in plate.corners],
            "candidates": candidates,
        }
        results.append(candidates[0] | details)
    print_json(
        {
            "version": 2,
            "data_type": "alpr_results",
            "epoch_time": round(time.time() * 1000),
            "img_width": width,
            "img_height": height,
            "processing_time_ms": milliseconds,
            "regions_of_interest": [{"x": 0, "y": 0, "width": width, "height": height}],
            "results": results,
            "source": str(source),
        }
    )


PRINTERS: dict[str, Callable[[Path, PlateReport], None]] = {
    "text": _text,
    "json": _json,
    "csv": _csv,
    "openalpr_json": _openalpr,
}
