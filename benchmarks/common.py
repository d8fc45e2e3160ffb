"""What the benchmarks share: the labelled data, and the cost of a whole command."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

KVISION = (sys.executable, "-m", "vision")

# A child's peak memory starts from its parent's, so a small process in between measures it.
_MEASURE = """import os, subprocess, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(sys.argv[1]):])
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:], stderr=subprocess.DEVNULL).pid, 0)
wall_s = time.perf_counter() - began
print(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss / 1000, file=sys.stderr)
sys.exit(status != 0)"""


def data_folder() -> Path:
    folder = Path(os.environ.get("KVISION_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        sys.exit(f"skipped: no labelled data at {folder}; set KVISION_DATA")
    return folder.resolve()


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float
    """Of the largest process."""
    output: str


def measure(*command: object, runs: int = 3, cores: int = 1) -> Cost:
    """The quickest of several runs, each in an empty folder, start-up included."""

    def once() -> Cost:
        with tempfile.TemporaryDirectory() as scratch:
            done = subprocess.run(
                [sys.executable, "-c", _MEASURE, *map(str, (cores, *command))],
                capture_output=True,
                encoding="utf-8",
                cwd=scratch,
            )
        if done.returncode:
            sys.exit(f"failed: {' '.join(map(str, command))[:300]}")
        cpu_s, wall_s, peak_mb = map(float, done.stderr.split())
        return Cost(cpu_s, wall_s, peak_mb, done.stdout)

    return min((once() for _ in range(runs)), key=lambda cost: cost.wall_s)


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
