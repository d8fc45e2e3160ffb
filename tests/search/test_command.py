import csv
import io
import json
import os
import subprocess
import sys
from datetime import datetime

import av
import pytest
from rich.cells import cell_len

from tests.media.footage import play, walks, write_video
from tests.store.builders import add_event

MORNING = datetime.fromisoformat("2027-01-04 08:30+01:00").timestamp()


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_json_lines_name_clips_that_open_from_the_callers_folder(kvision, store, berlin):
    add_event(store, MORNING - 86_400, plates=["AB12CDE"])
    add_event(store, MORNING, plates=["京A12345", "AB12CDE"])
    add_event(store, MORNING, plates=["ZZ99ZZZ"])
    filters = ("--plate", "ab12 cde", "--since", "2027-01-04", "--until", "2027-01-04")
    done = kvision("search", "--store", "store", *filters, "--json", cwd=store.folder.parent)
    (record,) = records(done)
    assert (record["id"], record["camera"], record["kind"]) == (2, "gate", "motion")
    assert record["start"] == "2027-01-04T08:30:00.000+01:00"
    assert record["end"] == "2027-01-04T08:30:05.000+01:00"
    assert [(p["text"], p["match"]) for p in record["plates"]] == [
        ("京A12345", None),
        ("AB12CDE", "exact"),
    ]
    assert (store.folder.parent / record["clip"]).is_file()


def test_the_table_lines_up_and_names_stay_text(kvision, store, berlin):
    add_event(store, MORNING, camera="东门", plates=["京A12345"])
    add_event(store, MORNING + 60, camera="a\x1b[2J\nb", kind="occluded")
    lines = kvision("search", "--store", store.folder).stdout.splitlines()
    assert lines[0].split() == ["ID", "START", "LENGTH", "CAMERA", "KIND", "PLATES", "CLIP"]
    assert lines[1].split()[:7] == [
        "1",
        "2027-01-04",
        "08:30:00+01:00",
        "5s",
        "东门",
        "motion",
        "京A12345",
    ]
    assert {cell_len(line[: line.index(str(store.folder))]) for line in lines[1:]} == {
        lines[0].index("CLIP")
    }
    assert len(lines) == 3
    assert "\x1b" not in lines[2]
    narrow = kvision(
        "search", "--store", store.folder, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "\\u4eacA12345" in narrow.stdout


def test_csv_holds_no_formula(kvision, store):
    add_event(store, MORNING, camera='=SUM(A1),"x"', plates=["AB12CDE", "京A12345"])
    (row,) = csv.DictReader(io.StringIO(kvision("search", "--store", store.folder, "--csv").stdout))
    assert (row["camera"], row["plates"]) == ('\'=SUM(A1),"x"', "AB12CDE 京A12345")


def test_only_the_table_is_cut_short_and_it_says_so(kvision, store):
    with store.transaction() as database:
        database.execute("INSERT INTO cameras (name) VALUES ('gate')")
        database.executemany(
            """INSERT INTO events (camera, kind, start_time, end_time, confidence)
            VALUES ('gate', 'motion', ?1, ?1, 1)""",
            [(MORNING + second,) for second in range(1200)],
        )
    table = kvision("search", "--store", store.folder)
    assert [line.split()[0] for line in table.stdout.splitlines()[1::99]] == ["1101", "1200"]
    assert "--limit 0" in table.stderr
    whole = kvision("search", "--store", store.folder, "--json")
    assert ([record["id"] for record in records(whole)], whole.stderr) == ([*range(1, 1201)], "")


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (("--plate", "ZZ99"), 0, "no event matches"),
        (("--camera", "gat"), 0, "there are 'gate'"),
        (("--since", "4/1/2027"), 2, "day or the month first"),
        (("--plate", "--"), 2, "at least one letter"),
        (("--store", "nowhere"), 1, "no store here"),
    ],
)
def test_finding_nothing_is_explained_in_one_line(kvision, store, options, code, message):
    add_event(store, MORNING)
    done = kvision("search", "--store", store.folder, *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (code, "", 1)
    assert message in done.stderr


def test_a_search_loads_no_heavy_library(store):
    add_event(store, MORNING, plates=["AB12CDE"])
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "vision",
        "search",
        "--store",
        store.folder,
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "sqlite3" in imports
    assert not {"numpy", "av", "PIL", "starlette"} & set(imports)


def test_export_copies_the_matches_and_overwrites_nothing(kvision, store, tmp_path, berlin):
    clips = [
        add_event(store, MORNING, camera="../东门", plates=[text], clip_bytes=size)
        for size, text in enumerate(["AB12CDE", "AB12CDE", "ZZ99ZZZ"], 1)
    ]
    out = tmp_path / "for the police"
    out.mkdir()
    taken = out / "2027-01-04_083000_-东门_motion_AB12CDE_1.mp4"
    taken.write_text("someone else's")
    for _ in range(2):
        done = kvision(
            "search", "--store", store.folder, "--plate", "AB12", "--export", out, "--json"
        )
    copies = [out / record["clip"] for record in records(done)]
    assert [copy.read_bytes() for copy in copies] == [clip.read_bytes() for clip in clips[:2]]
    assert set(out.iterdir()) == {taken, *copies}
    assert taken.read_text() == "someone else's"
    assert {copy.stat().st_mode & 0o777 for copy in copies} == {0o600}


def test_export_converts_what_needs_it_and_goes_on_after_a_bad_clip(kvision, store, tmp_path):
    missing, damaged, outside, h265, h264 = (add_event(store, MORNING + n) for n in range(5))
    missing.unlink()
    write_video(h265, walks((0, 1)), 1, codec="libx265")
    write_video(h264, walks((0, 1)), 1)
    outside.unlink()
    outside.symlink_to(write_video(tmp_path / "private.mp4", walks(), 0.2))
    done = kvision("search", "--store", store.folder, "--export", tmp_path / "out", "--h264")
    assert done.returncode == 1
    assert all(str(clip) in done.stderr for clip in (missing, damaged, outside))
    converted, copied = sorted((tmp_path / "out").iterdir())
    assert copied.read_bytes() == h264.read_bytes()
    assert len(play(converted)) == 10
    with av.open(converted) as container:
        assert container.streams.video[0].codec_context.name == "h264"
