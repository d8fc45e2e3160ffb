"""Time `kvision plates` beside RapidOCR on the CCPD photos, JPEG decoding included.

    python -m benchmarks.plates_speed [--rapidocr PYTHON]

PYTHON is the interpreter of an environment with rapidocr-onnxruntime 1.4.4. A photo's time is
that of a long run, less that of a run on one photo, which is the first answer.
"""

import argparse
import os

from benchmarks.common import KVISION, Cost, data_folder, measure, print_table

_RAPIDOCR = """import sys
from rapidocr_onnxruntime import RapidOCR
read = RapidOCR(intra_op_num_threads=1, inter_op_num_threads=1)
for path in sys.argv[1:]: print(read(path)[0])"""
_REPEATS = 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rapidocr", type=os.path.abspath, metavar="PYTHON")
    peer = parser.parse_args().rapidocr
    photos = sorted((data_folder() / "plates/dev/cn_ccpd_blue").glob("*.jpg"))
    rows = []

    def add(name: str, first: Cost, many: Cost, count: int) -> None:
        milliseconds = 1000 * (many.wall_s - first.wall_s) / (count - 1)
        figures = (f"{milliseconds:.1f}", f"{1000 / milliseconds:.1f}", f"{first.wall_s:.2f}")
        rows.append([name, count, f"{many.wall_s:.2f}", *figures, f"{many.peak_mb:.0f}"])

    plates = (*KVISION, "plates", "--json")
    for cores, repeats in ((1, 1), (1, _REPEATS), (2, _REPEATS)):
        first = measure(*plates, photos[0], cores=cores)
        many = measure(*plates, *photos * repeats, cores=cores, runs=2)
        add(f"kvision, {cores} core{'s' * (cores > 1)}", first, many, len(photos) * repeats)
    # Virtual cores that share a physical one give less than twice as much, whatever the program.
    apart = measure(
        "sh",
        "-c",
        '"$@" & "$@"; wait',
        "sh",
        *plates,
        "--jobs",
        1,
        *photos * (_REPEATS // 2),
        cores=2,
        runs=2,
    )
    add("two separate kvision commands", first, apart, len(photos) * _REPEATS)
    if peer:
        command = (peer, "-c", _RAPIDOCR)
        first, many = measure(*command, photos[0]), measure(*command, *photos, runs=1)
        add("RapidOCR, 1 core", first, many, len(photos))
    header = ["", "Photos", "In all, s", "ms a photo", "Photos a second", "First answer, s"]
    print_table([*header, "Peak, MB"], rows)


if __name__ == "__main__":
    main()
