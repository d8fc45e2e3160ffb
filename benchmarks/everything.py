"""Time every feature through the command, the library and the page, with its peak memory.

    python -m benchmarks.everything [WORD...] [--runs N]

Each feature gets a small input and one of ten times the usual size. WORDs keep the features whose
name holds one of them. It needs the test dependencies, and no data folder. The first run also
generates the inputs and compiles, so take the figures from a later one.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import everything_inputs as inputs
from benchmarks.common import KVISION, Cost, measure, print_table
from vision.tables import METHODS

Sizes = dict[str, Callable[[], Path]]

# The call runs first on a small input, so that its own time holds no imports and no loading.
_CALL = """import contextlib, sys, tempfile, time
from pathlib import Path
import vision
def prepare(path):
    {prepare}
    return lambda: {call}
with contextlib.ExitStack() as stack:
    prepare(Path(sys.argv[1]))()
    call = prepare(Path(sys.argv[2]))
    began = time.perf_counter()
    assert call()
    print(time.perf_counter() - began)"""
_PAGE = """import httpx; from vision.web import Server
    server = stack.enter_context(Server({store})); server.start()
    page = httpx.Client(base_url=server.url, trust_env=False, timeout=300)
    def finished(address):
        while (answer := page.post(address)).status_code == 202: time.sleep(0.01)
        return answer.is_success"""
_SCRIPT = """import sys, pandas, sklearn.cluster
table = pandas.read_csv(sys.argv[1])
table["cluster"] = sklearn.cluster.KMeans(7, random_state=0).fit_predict(table)
print(table.groupby("cluster").mean())
if sys.argv[2:]: table.to_csv(sys.argv[2], index=False)"""


@dataclass(frozen=True)
class Feature:
    name: str
    sizes: Sizes
    """Smallest first."""
    command: str
    """`{}` stands for the input, and `{*}` for each file in it."""
    expected: str = ""
    """Must be in the command's output."""
    library: str = ""
    """An expression of `path` that is true if it worked. So is `page`."""
    page: str = ""
    prepare: str = "pass"
    program: tuple[str, ...] = KVISION
    changes_input: bool = False


def sized(make: Callable[..., Path], label: str, *sizes: int) -> Sizes:
    return {label.format(size): partial(make, size) for size in sizes}


def features() -> Iterator[Feature]:
    nothing: Sizes = {"": Path}
    yield Feature("--help", nothing, "--help", "plates")
    yield Feature("demo", nothing, "demo", "沪B27K05")
    yield from _picture_features()
    yield from _video_features()
    yield from _store_features()
    yield from _table_features()


def _picture_features() -> Iterator[Feature]:
    photo = {"0.3 MP": partial(inputs.photo, 640), "50 MP": partial(inputs.photo, 8160)}
    plate = inputs.PLATES[inputs.SEED % 6]
    yield Feature(
        "plates, a photo",
        photo,
        "plates {}",
        plate,
        "vision.read_plates(path)",
        "page.post('api/read?preview=1', content=path.read_bytes()).json()['plates']",
    )
    yield Feature(
        "plates, a folder, annotated",
        sized(inputs.photos, "{} photos of 1.2 MP", 2, 200),
        "plates {} --annotate out",
        plate,
    )
    yield Feature("segment", photo, "segment {} --out out", "labels", "vision.segment(path)")
    yield Feature(
        "segment --clusters 5",
        photo,
        "segment {} --out out --clusters 5",
        "5 clusters",
        "vision.segment(path, clusters=5)",
    )
    yield Feature(
        "clouds",
        {
            "40 rows": partial(inputs.granules, 1, 40),
            "10 granules": partial(inputs.granules, 10, 2030),
        },
        "clouds {} --out out",
        "% cloud",
        "[vision.cloud_mask(file).cloud_fraction for file in path.iterdir()]",
    )


def _video_features() -> Iterator[Feature]:
    video = {
        "6 s of 720p": partial(inputs.traffic, 720, 6),
        "10 min of 720p": partial(inputs.long_traffic, 10),
    }
    plate = inputs.PLATES[0]
    call = "vision.tag_video(path, store=tempfile.mkdtemp(dir='.')).vehicles"
    yield Feature("tag, a video", video, "tag {} --store store", plate, call)
    clips = sized(partial(inputs.traffic, 720), "{} s of 720p", 6, 60)
    yield Feature("plates, a video", clips, "plates {}", plate)
    folder = sized(inputs.recordings, "{} x 6 s of 360p", 1, 30)
    yield Feature("tag, a folder", folder, "tag {} --store store", plate)
    yield Feature(
        "watch, in real time",
        sized(inputs.recordings, "{} x 6 s of 360p", 1, 10),
        "watch {*} --store store",
        plate,
    )


def _store_features() -> Iterator[Feature]:
    index = sized(inputs.events, "{:,} events", 200, 200_000)
    yield Feature(
        "search, a part of a plate",
        index,
        "search --store {} --plate 3",
        "partial",
        "vision.search(path, plate='3', limit=100)",
        "page.get('?plate=3').is_success",
    )
    yield Feature("search, all as JSON", index, "search --store {} --json", "gate")
    yield Feature(
        "delete, a month",
        index,
        "delete --store {} --since 2026-06 --until 2026-06 --yes",
        "Deleted",
        "not delete_events(path, plan_deletion(path, since='2026-06', until='2026-06'))",
        prepare="from vision.store import delete_events, plan_deletion",
        changes_input=True,
    )
    export = "[export_clip(path, e, tempfile.mkdtemp(dir='.'){}) for e in vision.search(path)]"
    yield Feature(
        "search --export",
        sized(inputs.clips, "{} x 6 s of 360p", 1, 30),
        "search --store {} --export out",
        ".mp4",
        export.format(""),
        "all(page.get(e['clip']).content for e in page.get('api/events').json()['events'])",
        prepare="from vision.store import export_clip",
    )
    yield Feature(
        "H.265 to H.264",
        sized(inputs.hevc_clip, "{} s of 360p", 6, 100),
        "search --store {} --export out --h264",
        ".mp4",
        export.format(", h264=True"),
        "finished('api/events/1/h264')",
        prepare="from vision.store import export_clip",
        changes_input=True,
    )


def _table_features() -> Iterator[Feature]:
    numbers = sized(inputs.numbers, "{:,} x 8", 300, 1_000_000)
    script = (sys.executable, "-c", _SCRIPT)
    yield Feature(
        "cluster -k 7",
        numbers,
        "cluster {} -k 7",
        "7 clusters",
        "KMeans(7, random_state=0).fit(X)",
        prepare="from clustering import KMeans; import pandas; X = pandas.read_csv(path).values",
    )
    yield Feature("cluster by pandas and scikit-learn", numbers, "{}", program=script)
    yield Feature("cluster -k 7 --out", numbers, "cluster {} -k 7 --out out.csv", "7 clusters")
    yield Feature("cluster by those, with output", numbers, "{} out.csv", program=script)
    yield Feature("cluster, choosing k, --plot", numbers, "cluster {} --plot out.png", "clusters")
    rows = sized(inputs.spreadsheet, "{:,} rows", 300, 200_000)
    yield Feature("cluster, a spreadsheet's CSV", rows, "cluster {} --out out.csv", "town")
    texts = sized(inputs.documents, "{:,} texts", 300, 20_000)
    yield Feature("cluster, free text", texts, "cluster {}", "clusters")
    for method in list(METHODS)[1:]:
        own = {"weighted-kmeans": "--set feature_weights=[1,1,1,1,2,2,2,2]"}.get(method, "")
        yield Feature(
            f"cluster --method {method}",
            sized(inputs.numbers, "{:,} x 8", 50_000),
            f"cluster {{}} --method {method} {own}",
            method,
        )


def time_command(feature: Feature, path: Path) -> Cost:
    arguments: list[object] = []
    for word in feature.command.split():
        arguments += sorted(path.iterdir()) if word == "{*}" else [path if word == "{}" else word]
    cost = measure(*feature.program, *arguments, runs=1, cores=os.cpu_count() or 1)
    if feature.expected not in cost.output:
        sys.exit(f"{feature.name}: {feature.expected!r} is not in the output for {path}")
    return cost


def time_call(feature: Feature, path: Path, small: Path, *, on_page: bool) -> Cost:
    serve = _PAGE.format(store="path if path.is_dir() else sys.argv[3]")
    prepare, call = (serve, feature.page) if on_page else (feature.prepare, feature.library)
    code = _CALL.format(prepare=prepare, call=call)
    arguments = small, path, inputs.events(200)
    cost = measure(sys.executable, "-c", code, *arguments, runs=1, cores=os.cpu_count() or 1)
    return replace(cost, wall_s=float(cost.output))


def cell(feature: Feature, way: str, path: Path, runs: int) -> str:
    def once() -> Cost:
        small, given = next(iter(feature.sizes.values()))(), path
        with tempfile.TemporaryDirectory() as scratch:
            if feature.changes_input:
                small = Path(shutil.copytree(small, Path(scratch, "small")))
                given = Path(shutil.copytree(path, Path(scratch, "given")))
            if way == "command":
                return time_command(feature, given)
            return time_call(feature, given, small, on_page=way == "page")

    if not getattr(feature, way):
        return ""
    best = min((once() for _ in range(runs)), key=lambda cost: cost.wall_s)
    seconds = f"{best.wall_s:.{3 if best.wall_s < 0.1 else 2 if best.wall_s < 10 else 1}f} s"
    processor = f" ({best.cpu_s:.1f})" if way == "command" else ""
    return f"{seconds}{processor}, {best.peak_mb:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=1, help="keep the quickest of so many")
    arguments = parser.parse_args()
    rows = []
    for feature in features():
        if arguments.words and not any(word in feature.name for word in arguments.words):
            continue
        for at, (size, make) in enumerate(feature.sizes.items()):
            ways = ("command", "library", "page")
            cells = [cell(feature, way, make(), arguments.runs) for way in ways]
            print(feature.name, size, *cells, sep="  ", file=sys.stderr)
            rows.append(["" if at else feature.name, size, *cells])
    print_table(["Feature", "Input", "Command (CPU s)", "Library", "Page"], rows)


if __name__ == "__main__":
    main()
