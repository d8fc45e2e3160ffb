"""Time searches and the review page on a store of a million events.

    python -m benchmarks.search [--events N] [--store DIR]

The store is generated once, in about two minutes, and kept for the next run. Every search is
checked against, and timed beside, a plain scan of the plates in SQL.
"""

import argparse
import random
import shutil
import statistics
import string
import tempfile
import timeit
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import httpx
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

import vision
from benchmarks.common import KVISION, measure, print_table
from vision.store.index import Index
from vision.store.selection import Filters
from vision.web import Server

LAST_DAY = date(2027, 1, 3)
CAMERAS = ("gate", "exit", "yard", "dock", "north", "south", "lobby", "roof")
REGULAR, STRANGER = "KV27XYZ", "LM58TRW"
PAGE = 48
RUNS = 7

SEARCHES: dict[str, dict[str, Any]] = {
    "whole plate, seen once": {"plate": "lm58 trw"},
    "whole plate, seen daily": {"plate": "KV27 XYZ"},
    "whole plate, look-alikes": {"plate": "LMS8TRW"},
    "whole plate, never seen": {"plate": "QQ00QQQ"},
    "4 characters": {"plate": "58TR"},
    "3 digits": {"plate": "120"},
    "2 digits": {"plate": "58"},
    "1 digit": {"plate": "7"},
    "3 plates in 10": {"plate": "京A"},
    "wildcards": {"plate": "L?58*W"},
    "wildcards, no two neighbours": {"plate": "L?5?T?W"},
    "part, camera and week": {"plate": "58", "camera": "dock", "since": LAST_DAY - timedelta(7)},
    "part, camera without plates": {"plate": "京A", "camera": "lobby"},
    "rare kind and camera": {"kind": "moved", "camera": "gate"},
    "one day long ago": {"since": LAST_DAY - timedelta(300), "until": LAST_DAY - timedelta(300)},
}


def random_plate(rng: random.Random) -> str:
    def some(characters: str, count: int) -> str:
        return "".join(rng.choices(characters, k=count))

    letters, digits = string.ascii_uppercase, string.digits
    if rng.random() < 0.5:
        return some(letters, 2) + some(digits, 2) + some(letters, 3)
    city = "京A" if rng.random() < 0.7 else rng.choice("津冀沪苏浙粤") + some("ABCDE", 1)
    return city + some(digits * 3 + "ABCDEFGHJKLMNPQRSTUVWXYZ", 2) + some(digits, 3)


def build_store(folder: Path, count: int) -> None:
    """A year of 8 cameras. Motion has a plate, except in the lobby; nine in ten are strangers."""
    rng = random.Random(1)
    regulars = [REGULAR, *(random_plate(rng) for _ in range(49))]
    end = datetime.combine(LAST_DAY + timedelta(1), datetime.min.time()).timestamp() - 60
    year_s = 365 * 86_400
    with Index(folder, create=True) as index:
        (folder / "clips").mkdir()
        with Image.open(str(files("vision.media_samples") / "street.jpg")) as street:
            street.resize((480, 270)).save(folder / "clips/thumbnail.jpg")
            street.crop((560, 420, 720, 480)).save(folder / "clips/crop.jpg")
        index.query("PRAGMA cache_size = -1000000")
        with index.transaction() as database:
            database.executemany("INSERT INTO cameras (name) VALUES (?)", zip(CAMERAS))
            for number in range(count):
                start = end - year_s + year_s * (number + rng.random()) / count
                kind = rng.choices(("motion", "occluded", "moved"), (998, 1.9, 0.1))[0]
                event = (rng.choice(CAMERAS), kind, start, start + rng.uniform(3, 40))
                if number == 0:
                    event = ("roof", "offline", start, end)  # overlaps every period
                event_id = database.execute(
                    """INSERT INTO events (camera, kind, start_time, end_time, confidence, clip,
                        clip_start_time, thumbnail)
                    VALUES (?1, ?2, ?3, ?4, 0.9,
                        'clips/' || ?1 || '/motion/2027-01-03/083000+0100-1000000.mp4', ?3 - 3,
                        'clips/thumbnail.jpg')""",
                    event,
                ).lastrowid
                if (event[1] == "motion" and event[0] != "lobby") or number == count // 3:
                    text = rng.choice(regulars) if rng.random() < 0.1 else random_plate(rng)
                    database.execute(
                        """INSERT INTO plates (event_id, text, confidence, start_time, end_time,
                            crop) VALUES (?, ?, 0.9, ?, ?, 'clips/crop.jpg')""",
                        (event_id, STRANGER if number == count // 3 else text, *event[2:]),
                    )


def scan(store: Path, typed: dict[str, Any]) -> list[int]:
    """The same answer from the obvious query, which has only the ordinary indexes."""
    filters = Filters.typed(**typed)
    globs = [pattern.glob for pattern in filters.patterns]
    cases = " ".join(f"WHEN text GLOB :g{n} THEN {n}" for n in range(len(globs)))
    source = (
        f"""(SELECT event_id, min(CASE {cases} END) AS rank FROM plates NOT INDEXED
        WHERE text GLOB :g{len(globs) - 1} GROUP BY event_id) JOIN events ON id = event_id"""
        if globs
        else "events"
    )
    narrowing = "".join(f" AND {name} = :{name}" for name in ("kind", "camera") if name in typed)
    values = {f"g{n}": glob for n, glob in enumerate(globs)}
    with Index(store) as index:
        rows = index.query(
            f"""SELECT id FROM {source} WHERE end_time >= :since AND start_time <= :until{narrowing}
            ORDER BY {"rank," if globs else ""} start_time DESC LIMIT {PAGE}""",
            typed | values | {"since": filters.since, "until": filters.until},
        )
    return [event_id for (event_id,) in rows]


def median_ms(action: Callable[[], object], runs: int = RUNS) -> int:
    return round(1000 * statistics.median(timeit.repeat(action, number=1, repeat=runs)))


def fetch(client: httpx.Client, path: str, query: dict[str, Any]) -> None:
    client.get(path, params=query).raise_for_status()


def time_search(store: Path, client: httpx.Client, name: str) -> list[object]:
    typed = SEARCHES[name]
    found = vision.search(store, limit=PAGE, **typed)
    assert {event.id for event in found} == set(scan(store, typed)), name
    options = [f"--{key}={value}" for key, value in typed.items()]
    return [
        f"{name}: `{typed['plate']}`" if "plate" in typed else name,
        len(found),
        median_ms(partial(vision.search, store, limit=PAGE, **typed)),
        median_ms(partial(fetch, client, "api/events", typed)),
        round(1000 * measure(*KVISION, "search", "--store", store, *options, cores=2).wall_s),
        median_ms(partial(scan, store, typed), 3),
    ]


def time_first_view(client: httpx.Client, browser: Browser, plate: str) -> list[object]:
    """In the browser, from the navigation's start until cards and timeline are in the page."""
    query = {"plate": plate}

    def load(page: Page) -> float:
        page.goto(str(client.base_url.copy_with(params=query)), wait_until="networkidle")
        return page.evaluate("performance.getEntriesByName('first-view')[0].startTime")

    def first_visit() -> float:
        with browser.new_page() as page:
            return load(page)

    with browser.new_page() as page:
        load(page)
        returning = statistics.median(load(page) for _ in range(RUNS))
    return [
        f"`{plate}`" if plate else "no filter",
        median_ms(partial(fetch, client, "", query)),
        round(returning),
        round(statistics.median(first_visit() for _ in range(RUNS))),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--store", type=Path, help="where to keep the generated store")
    arguments = parser.parse_args()
    usual = Path(tempfile.gettempdir(), f"kvision-search-{arguments.events}")
    if not (store := (arguments.store or usual).resolve()).exists():
        unfinished = Path(tempfile.mkdtemp(dir=store.parent))
        build_store(unfinished, arguments.events)
        unfinished.rename(store)
    size_mb = (store / "index.sqlite").stat().st_size / 1e6
    print(f"{arguments.events:,} events, index of {size_mb:.0f} MB\n")
    with Server(store) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        server.start()
        print_table(
            ["Search", "Events", "Library, ms", "API, ms", "Command, ms", "Plain scan, ms"],
            [time_search(store, client, name) for name in SEARCHES],
        )
        with sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            print_table(
                ["First view", "Server, ms", "In Chromium, ms", "New tab and empty cache, ms"],
                [time_first_view(client, browser, plate) for plate in ("", REGULAR, "58")],
            )


if __name__ == "__main__":
    main()
