"""Time `kvision tag` on one core, start-up included, beside bare decoding and DVR-Scan.

    python -m benchmarks.video [busy] [b-frames] [quiet] [hour] [--dvr-scan PATH] [--runs N]

Each figure is the best of the runs. DVR-Scan needs an environment of its own.
"""

import argparse
import json
import os
import sys
from collections import Counter
from pathlib import Path

from benchmarks import video_footage as footage
from benchmarks.common import KVISION, Cost, measure, print_table

DECODE = "import av, sys\nfor _ in av.open(sys.argv[1]).decode(video=0): pass"
PARTS = ("busy", "b-frames", "quiet", "hour")

Command = tuple[object, ...]


def tag(path: Path, *options: str) -> Command:
    return (*KVISION, "tag", path, "--json", *options)


def in_turns(*commands: Command, runs: int) -> list[Cost]:
    """Each command's best run. They take turns, because a machine's pace drifts."""
    rounds = [[measure(*command, runs=1) for command in commands] for _ in range(runs)]
    return [min(costs, key=lambda cost: cost.wall_s) for costs in zip(*rounds, strict=True)]


def row(name: str, cost: Cost, baseline: Cost, found: str = "") -> list[object]:
    ratio = cost.wall_s / baseline.wall_s
    return [name, f"{cost.wall_s:.2f}", f"{ratio:.2f}", f"{cost.peak_mb:.0f}", found]


def events(cost: Cost) -> list[dict]:
    return json.loads(cost.output)["events"]


def plates_found(cost: Cost) -> str:
    read = Counter(plate["text"] for event in events(cost) for plate in event["plates"])
    once = sum(read[text] == 1 for text in footage.PLATES)
    return f"{once} of {len(footage.PLATES)} plates read once, {read.total() - once} other reports"


def spans_found(cost: Cost) -> str:
    return ", ".join(f"{event['start']:.1f} to {event['end']:.1f}" for event in events(cost))


def busy_rows(path: Path, runs: int) -> list[list[object]]:
    decoding, plain, with_plates = in_turns(
        (sys.executable, "-c", DECODE, path), tag(path, "--no-plates"), tag(path), runs=runs
    )
    return [
        row("PyAV, decoding alone", decoding, decoding),
        row("`--no-plates`", plain, decoding, spans_found(plain)),
        row("with plates", with_plates, decoding, plates_found(with_plates)),
    ]


def quiet_rows(dvr_scan: str | None, runs: int) -> list[list[object]]:
    path = footage.quiet()
    peers = [(dvr_scan, "-i", path, "-so", "-df", 6, "-fs", 2, "-q")] if dvr_scan else []
    skipping, whole, *peer = in_turns(
        tag(path, "--no-plates"), tag(path, "--no-plates", "--every-frame"), *peers, runs=runs
    )
    return [
        row("`--no-plates`", skipping, skipping, spans_found(skipping)),
        row("`--no-plates --every-frame`", whole, skipping, spans_found(whole)),
        *(row("`dvr-scan -so -df 6 -fs 2`", cost, skipping, cost.output.strip()) for cost in peer),
    ]


def hour_rows() -> list[list[object]]:
    paths = footage.busy(), footage.repeated(footage.busy(), 60)
    minute, hour = in_turns(*(tag(path, "--store", "store") for path in paths), runs=1)
    return [row("a busy minute, with plates, stored", minute, minute), row("an hour", hour, minute)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--dvr-scan", type=os.path.abspath, help="the dvr-scan program")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    rows_of = {
        "busy": lambda: busy_rows(footage.busy(), options.runs),
        "b-frames": lambda: busy_rows(footage.busy(b_frames=True), options.runs),
        "quiet": lambda: quiet_rows(options.dvr_scan, options.runs),
        "hour": hour_rows,
    }
    for part in options.parts or PARTS:
        print_table([part, "Seconds", "Against the first", "Peak MB", "Found"], rows_of[part]())


if __name__ == "__main__":
    main()
