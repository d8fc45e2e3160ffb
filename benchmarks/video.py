"""Time `kvision tag` on one core, start-up included, beside bare decoding and DVR-Scan.

    python -m benchmarks.video [--dvr-scan PATH] [--runs N] [--hour]

Each figure is the best of the runs. DVR-Scan needs an environment of its own.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks import video_footage as footage

DECODE = "import av, sys\nfor _ in av.open(sys.argv[1]).decode(video=0): pass"
# A child's peak memory starts from its parent's, so a small process in between measures it.
MEASURE = """import os, subprocess, sys
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
usage = os.wait4(subprocess.Popen(sys.argv[1:], stderr=subprocess.DEVNULL).pid, 0)[2]
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, file=sys.stderr)"""


@dataclass(order=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float
    output: str


def measure(*command: object, runs: int) -> Cost:
    def once() -> Cost:
        began = time.perf_counter()
        with tempfile.TemporaryDirectory() as scratch:
            done = subprocess.run(
                [sys.executable, "-c", MEASURE, *map(str, command)],
                capture_output=True,
                encoding="utf-8",
                cwd=scratch,
                check=True,
            )
        cpu_s, peak_mb = map(float, done.stderr.split())
        return Cost(cpu_s, time.perf_counter() - began, peak_mb, done.stdout)

    return min(once() for _ in range(runs))


def tag(path: Path, *options: str, runs: int) -> Cost:
    return measure(sys.executable, "-m", "vision", "tag", path, "--json", *options, runs=runs)


def row(name: str, cost: Cost, baseline: Cost, note: str = "") -> None:
    figures = f"{cost.cpu_s:.2f} | {cost.wall_s:.2f} | {cost.cpu_s / baseline.cpu_s:.2f}"
    print(f"| {name} | {figures} | {cost.peak_mb:.0f} | {note} |", flush=True)


def events(cost: Cost) -> list[dict]:
    return json.loads(cost.output)["events"]


def plates_note(cost: Cost) -> str:
    read = Counter(plate["text"] for event in events(cost) for plate in event["plates"])
    once = sum(read[text] == 1 for text in footage.PLATES)
    return f"{once} of {len(footage.PLATES)} plates read once, {read.total() - once} other reports"


def visits_note(cost: Cost) -> str:
    return ", ".join(f"{event['start']:.1f} to {event['end']:.1f}" for event in events(cost))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dvr-scan", type=os.path.abspath, help="the dvr-scan program")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--hour", action="store_true", help="also the memory for an hour of video")
    options = parser.parse_args()
    runs = options.runs
    print("| Run | CPU, s | Wall, s | Against decoding | Peak, MB | Found |\n" + "|---" * 6 + "|")
    for name, path in (("busy", footage.busy()), ("B-frames", footage.busy(b_frames=True))):
        decoding = measure(sys.executable, "-c", DECODE, path, runs=runs)
        row(f"{name}: PyAV decoding alone", decoding, decoding)
        row(f"{name}: `--no-plates`", tag(path, "--no-plates", runs=runs), decoding)
        cost = tag(path, runs=runs)
        row(f"{name}: with plates", cost, decoding, plates_note(cost))
    path = footage.quiet()
    decoding = measure(sys.executable, "-c", DECODE, path, runs=runs)
    row("quiet: PyAV decoding alone", decoding, decoding)
    for flags in (["--no-plates"], ["--no-plates", "--every-frame"]):
        cost = tag(path, *flags, runs=runs)
        row(f"quiet: `{' '.join(flags)}`", cost, decoding, visits_note(cost))
    if options.dvr_scan:
        cost = measure(options.dvr_scan, "-i", path, "-so", "-df", 6, "-fs", 2, "-q", runs=runs)
        row("quiet: `dvr-scan -so -df 6 -fs 2`", cost, decoding, cost.output.strip())
    if options.hour:
        minute = tag(footage.busy(), "--store", "store", runs=1)
        row("a busy minute, with plates, stored", minute, minute)
        hour = tag(footage.repeated(footage.busy(), 60), "--store", "store", runs=1)
        row("a busy hour (against the minute)", hour, minute)


if __name__ == "__main__":
    main()
