import csv
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from tests.media.footage import walks, write_video, yard
from tests.recorder.servers import DEADLINE_S
from vision.media.pictures import load_picture, save_picture

SAMPLES = files("vision.media_samples")
STREET = ["KV27XYZ", "京A88K27", "7KVN027"]


@pytest.fixture
def street(tmp_path):
    return shutil.copy(SAMPLES / "street.jpg", tmp_path / "街 [1].JPG")


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("jobs", [1, 2])
def test_bad_inputs_get_a_line_each_and_the_rest_is_read_in_order(kvision, street, tmp_path, jobs):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "notes.jpg").write_text("not a picture")
    (tmp_path / "cut.jpg").write_bytes(street.read_bytes()[:9000])
    (tmp_path / "nothing").mkdir()
    causes = {
        "missing.jpg": "no such file",
        "empty.jpg": "empty",
        "notes.jpg": "not a picture",
        "cut.jpg": "damaged",
        "x" * 300: "too long",
        "nothing": "no file of a supported kind",
    }
    done = kvision("plates", *causes, street, "--json", "--jobs", jobs, cwd=tmp_path)
    *failed, read = records(done)
    assert done.returncode == 1
    assert [plate["text"] for plate in read["plates"]] == STREET
    lines = [line for line in done.stderr.splitlines() if "compiling" not in line]
    for (name, cause), record, line in zip(causes.items(), failed, lines, strict=True):
        assert record["source"] == name
        assert cause in record["error"]
        assert line == f"kvision: {name}: {record['error']}"


def test_a_folder_is_searched_and_namesakes_keep_their_own_pictures(kvision, street, tmp_path):
    (tmp_path / "more").mkdir()
    shutil.copy(street, tmp_path / "more")
    (tmp_path / "notes.txt").write_text("other files are passed over")
    for out in (tmp_path, tmp_path / "marked"):
        done = kvision("plates", tmp_path, "--annotate", out, "--json")
        assert (done.returncode, len(records(done))) == (0, 2)
    marked = sorted((tmp_path / "marked").iterdir())
    assert [path.name for path in marked] == ["街 [1]-2.plates.jpg", "街 [1].plates.jpg"]
    x, y = records(done)[0]["plates"][0]["corners"][0]
    red, green, blue = load_picture(marked[0])[y, x]
    assert min(red, green) > 150 > blue


def test_csv_keeps_a_name_from_running_as_a_formula(kvision, street, tmp_path):
    street.rename(tmp_path / "=1+1.jpg")
    rows = list(csv.DictReader(kvision("plates", ".", "--csv", cwd=tmp_path).stdout.splitlines()))
    assert [(row["source"], row["text"]) for row in rows] == [("'=1+1.jpg", t) for t in STREET]
    assert int(rows[1]["width"]) == pytest.approx(128, abs=6)


def test_csv_tells_a_failed_or_partial_input_from_one_without_plates(kvision, tmp_path):
    save_picture(tmp_path / "bare.jpg", yard())
    whole = write_video(tmp_path / "cut.mkv", walks(), 10).read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    done = kvision("plates", "bare.jpg", "gone.jpg", "cut.mkv", "--csv", cwd=tmp_path)
    bare, gone, cut = rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["source"], row["status"], row["text"]) for row in rows] == [
        ("bare.jpg", "complete", ""),
        ("gone.jpg", "failed", ""),
        ("cut.mkv", "partial", ""),
    ]
    assert (done.returncode, bare["problem"]) == (1, "")
    assert "no such file" in gone["problem"]
    assert "ends early" in cut["problem"]


@pytest.mark.parametrize(("jobs", "videos", "threads"), [(1, 1, 1), (2, 2, 1), (3, 1, 3)])
def test_the_videos_decoders_share_the_cores_asked_for(tmp_path, jobs, videos, threads):
    program = """
import os, vision.cli
from vision.media.packets import VideoTrack
decoder = VideoTrack.decoder
def reporting(self, threads=1):
    os.write(2, b"threads=%d\\n" % threads)
    return decoder(self, threads)
VideoTrack.decoder = reporting
vision.cli.main()
"""
    sources = [write_video(tmp_path / f"{n}.mp4", walks(), 2) for n in range(videos)]
    command = [sys.executable, "-c", program, "plates", *sources, "--jobs", str(jobs)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S, check=True)
    assert max(map(int, re.findall(r"threads=(\d+)", done.stderr))) == threads


def test_openalpr_json_has_percentages_and_numeric_flags(kvision, street):
    (record,) = records(kvision("plates", street, "--openalpr-json"))
    assert (record["version"], record["data_type"]) == (2, "alpr_results")
    assert (record["img_width"], record["img_height"]) == (1280, 640)
    result = record["results"][0]
    assert result["plate"] == result["candidates"][0]["plate"] == STREET[0]
    assert 50 < result["confidence"] <= 100
    assert json.dumps(result["matches_template"]) == "1"
    top_left, top_right, bottom_right, _ = result["coordinates"]
    assert top_left["x"] < top_right["x"]
    assert top_right["y"] < bottom_right["y"]


def test_a_video_gives_one_entry_per_vehicle(kvision):
    (record,) = records(kvision("plates", SAMPLES / "gate.mp4", "--json"))
    (plate,) = record["plates"]
    assert plate["text"] == "沪B27K05"
    assert 8 <= plate["start"] < plate["end"] <= 12


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--json", "--csv"], "cannot be used together"), (["--region", "mars"], "unknown region")],
)
def test_wrong_usage_exits_with_two(kvision, street, options, cause):
    done = kvision("plates", street, *options)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_console_without_chinese_gets_escapes_but_json_stays_utf8(kvision, street):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "\\u4eacA88K27" in kvision("plates", street, env=environment).stdout
    assert "京A88K27" in kvision("plates", street, "--json", env=environment).stdout


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_ends_the_run_quietly(street, options):
    command = [sys.executable, "-m", "vision", "plates", *[street] * 200, *options]
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, timeout=DEADLINE_S)
    assert [line for line in done.stderr.splitlines() if b"compiling" not in line] == []


def test_a_full_disk_under_the_output_is_one_line(street):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "vision", "plates", street, "--json"]
        done = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, text=True, timeout=DEADLINE_S
        )
    assert done.returncode
    assert "kvision: no space left on device" in done.stderr
    assert "Traceback" not in done.stderr


def test_onnxruntime_keeps_no_device_id_for_telemetry(kvision, street, tmp_path):
    (home := tmp_path / "home").mkdir()
    assert kvision("plates", street, env={"HOME": str(home)}).returncode == 0
    assert not list(home.rglob("Microsoft"))


def test_reading_loads_no_heavy_library(street):
    program = "import sys, vision; vision.read_plates(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", program, street]
    loaded = subprocess.check_output(command, text=True, timeout=DEADLINE_S).split()
    assert "onnxruntime" in loaded
    assert not {"sklearn", "torch", "av", "matplotlib"} & set(loaded)
