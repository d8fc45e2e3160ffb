"""Kill the recorder at random moments, cut its streams again and again, and count what is lost.

    python -m benchmarks.soak [--kills 200] [--reconnections 500]

The exit code is 1 if anything finished is lost, a clip does not play, or a resource keeps growing.
"""

import argparse
import random
import signal
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import av
import psutil

from tests.media.footage import walks, write_video
from tests.recorder import servers
from vision.store import search
from vision.store.index import Index

RECORDERS_AT_ONCE = 8
CAMERAS = 25
MAX_LOSS_S = 2.0
# Walks that begin while the recorder still learns the scene, and clips of 5 s: most kills then
# meet an open clip, many of them one that is just being opened or closed.
SCENE = walks((0.5, 30), size=(192, 108))
SETTINGS = "plates = false\nmax_clip_s = 5\npost_roll_s = 0.5\npre_roll_s = 0.5\n"


def frames_in(clip: Path) -> int:
    try:
        with av.open(clip) as container:
            return sum(1 for _ in container.decode(video=0))
    except (av.FFmpegError, IndexError):
        return 0


def kills(folder: Path, video: Path, count: int) -> bool:
    """Several recorders share one store, so that each also meets what the others left behind."""
    store, config = folder / "kills", folder / "kills.toml"
    config.write_text(f"{SETTINGS}cameras.yard.source = '{video}'")

    def run(seed: int) -> tuple[float, list[dict]]:
        chance = random.Random(seed)
        with servers.Watch("--config", config, "--store", store) as watch:
            if chance.random() < 0.9:  # the others die while they start
                servers.wait_for(lambda: watch.log)
            time.sleep(chance.uniform(0, 1) if not watch.log else chance.uniform(1.5, 15))
            killed_at = time.time()
            watch.stop(signal.SIGKILL)
        return killed_at, watch.notices()

    with ThreadPoolExecutor(RECORDERS_AT_ONCE) as pool:
        runs = list(pool.map(run, range(count)))
    events = {event.id: event for event in search(store)}
    frames = {number: frames_in(event.clip) for number, event in events.items() if event.clip}
    with Index(store) as index:
        is_sound = index.query("PRAGMA integrity_check")[0][0] == "ok"
        clip_starts = dict(map(tuple, index.query("SELECT id, clip_start_time FROM events")))
        known = {store / path for (path,) in index.query("SELECT path FROM files")}
    finished, lost, losses_s = 0, 0, []
    for killed_at, notices in runs:
        ended = {notice["id"] for notice in notices if notice["state"] == "end"}
        for number in ended:
            event = events.get(number)
            finished += 1
            lost += (
                not event or frames.get(number, 0) / 10 < (event.end - event.start).total_seconds()
            )
        if (
            newest := max((notice["id"] for notice in notices), default=None)
        ) and newest not in ended:
            start = clip_starts[newest] or events[newest].start.timestamp()
            losses_s.append(killed_at - start - frames.get(newest, 0) / 10)
    unplayable = sum(not count for count in frames.values())
    strays = sum(path not in known for path in (store / "clips").rglob("*.*"))
    print(
        f"{count} kills: index {'sound' if is_sound else 'DAMAGED'}; {lost} of {finished} finished"
        f" events lost; {unplayable} of {len(frames)} listed clips do not play; {strays} stray"
        f" files; {len(losses_s)} open clips lost a median of {statistics.median(losses_s):.2f} s,"
        f" at most {max(losses_s):.2f} s",
        flush=True,
    )
    return is_sound and not (lost or unplayable or strays) and max(losses_s) <= MAX_LOSS_S


def reconnections(folder: Path, video: Path, count: int) -> bool:
    store, config, samples = folder / "reconnections", folder / "cuts.toml", []
    with ExitStack() as stack:
        port = stack.enter_context(servers.rtsp_server(folder))
        stack.enter_context(servers.publishing(video, f"rtsp://{servers.LOOPBACK}:{port}/yard"))
        cable = stack.enter_context(servers.Cable(port))
        url = f"rtsp://{servers.LOOPBACK}:{cable.port}/yard"
        config.write_text(
            SETTINGS + "".join(f"cameras.c{n}.source = '{url}'\n" for n in range(CAMERAS))
        )
        watch = stack.enter_context(servers.Watch("--config", config, "--store", store))
        process = psutil.Process(watch.process.pid)
        for cut in range(-(-count // CAMERAS) + 1):
            if cut:
                cable.drop()
                watch.wait(cut * CAMERAS, kind="offline", state="end")
            time.sleep(11)  # long enough for the delay before reconnecting to start afresh
            samples.append(
                (process.memory_info().rss / 1e6, process.num_threads(), process.num_fds())
            )
        watch.stop()
    clips = [notice["clip"] for notice in watch.notices(kind="motion", state="end")]
    unplayable = sum(not (clip and frames_in(Path(clip))) for clip in clips)
    print(f"{len(watch.notices(kind='offline', state='end'))} reconnections:", end=" ")
    print(f"{unplayable} of {len(clips)} clips do not play")
    quarter, is_level = max(len(samples) // 4, 1), True
    for name, values in zip(
        ("MB", "threads", "descriptors"), zip(*samples, strict=True), strict=True
    ):
        early, late = max(values[quarter : 2 * quarter]), statistics.median(values[-quarter:])
        print(f"  {name}: {early:.0f} in the second quarter, {late:.0f} in the last")
        is_level &= late <= 1.1 * early
    return is_level and not unplayable


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--reconnections", type=int, default=500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        video = write_video(folder / "yard.mp4", SCENE, 30)
        parts = ((kills, options.kills), (reconnections, options.reconnections))
        passed = [part(folder, video, count) for part, count in parts if count]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
