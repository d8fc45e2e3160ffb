"""How many cameras `kvision watch` carries, and how soon an alert follows the motion.

    python -m benchmarks.cameras [1080:8 360:32 ...] [--no-plates]

Each HEIGHT:COUNT is one run against mediamtx on loopback. Every camera shows the same 20 s, with a
car for 3 s of them, so all are busy at the same moments: the worst case for the delay.
"""

import argparse
import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import psutil

from benchmarks import video_footage as footage
from benchmarks.common import print_table
from tests.recorder import servers
from vision.store.index import Index

LAP_S, CAR_ENTERS_S, PLATE_ENTERS_S = 20, 10.2, 10.6
LAPS = 2
HEADER = [
    "Cameras",
    "Cores",
    "MB",
    "Frames skipped",
    "Packets lost",
    "Motion alerts",
    "Plate alerts",
]


def carry(height: int, count: int, options: list[str]) -> list[object]:
    alerts: list[tuple[float, dict]] = []

    def receive(request: BaseHTTPRequestHandler, stop: object) -> None:
        record = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        alerts.append((time.monotonic(), record))
        servers.answer(request)

    video = footage.camera(height)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = f"rtsp://{servers.LOOPBACK}:{stack.enter_context(servers.rtsp_server(folder))}/yard"
        hook = f"http://{servers.LOOPBACK}:{stack.enter_context(servers.http_server(receive))}"
        lines = [f"cameras.c{n}.source = '{url}'" for n in range(count)]
        (folder / "a.toml").write_text("\n".join([f"alerts.webhook = '{hook}'", *lines]))
        stack.enter_context(servers.publishing(video, url))
        began = time.monotonic()
        watch = stack.enter_context(
            servers.Watch("--config", folder / "a.toml", "--store", folder / "store", *options)
        )
        process = psutil.Process(watch.process.pid)
        time.sleep(LAP_S)  # the first lap connects, loads the models and learns the scene
        cpu_s, skipped, _ = sum(process.cpu_times()[:2]), *_losses(folder / "store")
        time.sleep(LAPS * LAP_S)
        cores = (sum(process.cpu_times()[:2]) - cpu_s) / (LAPS * LAP_S)
        memory_mb = process.memory_info().rss / 1e6
        watch.stop()
        all_skipped, dropped = _losses(folder / "store")

    def delays(state: str, since_s: float) -> str:
        found = [
            (heard - began - since_s) % LAP_S
            for heard, record in alerts
            if heard > began + LAP_S and (record["kind"], record["state"]) == ("motion", state)
        ]
        figures = f"{statistics.median(found):.2f} s, at most {max(found):.2f}" if found else "-"
        return f"{len(found)} of {LAPS * count}: {figures}"

    load = [f"{count} x {height}p", f"{cores:.2f}", f"{memory_mb:.0f}", all_skipped - skipped]
    return [*load, dropped, delays("start", CAR_ENTERS_S), delays("plate", PLATE_ENTERS_S)]


def _losses(store: Path) -> tuple[int, int]:
    with Index(store) as index:
        ((skipped, dropped),) = index.query(
            "SELECT sum(skipped_frames), sum(dropped_packets) FROM cameras"
        )
    return skipped, dropped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=["1080:8", "360:32"])
    parser.add_argument("--no-plates", action="store_true")
    options = parser.parse_args()
    flags = ["--no-plates"] * options.no_plates
    print_table(HEADER, [carry(*map(int, run.split(":")), flags) for run in options.runs])


if __name__ == "__main__":
    main()
