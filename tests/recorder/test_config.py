from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vision.errors import InputError
from vision.media.sources import parse_source
from vision.recorder.config import ConfigError, load_config
from vision.recorder.notices import Watchlist
from vision.recorder.watching import choose_cameras
from vision.store.limits import parse_age, parse_size

EXAMPLE = """
region = "eu"
pre_roll_s = 5
[cameras.gate]
source = "rtsp://127.0.0.1/main"
region = "gb"
ignore = [[[0, 0], [1, 0], [1, 0.1]]]
[cameras."东门"]
source = "rtsp://127.0.0.1/east"
plates = false
"""
PASSWORDS = st.text("ab1@:/#?%=& +\\'\"[]é", min_size=1, max_size=10)


def loaded(tmp_path, text, encoding="utf-8"):
    (tmp_path / "kvision.toml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "kvision.toml")


def test_options_beat_a_cameras_keys_which_beat_the_files(tmp_path):
    config = loaded(tmp_path, EXAMPLE)
    gate, east = (camera.settings for camera in choose_cameras([], config))
    assert (gate.region, gate.pre_roll_s, gate.plates, len(gate.ignore)) == ("gb", 5, True, 1)
    assert (east.region, east.plates, east.ignore) == ("eu", False, ())
    assert choose_cameras(["gate"], config, region="cn")[0].settings.region == "cn"


@pytest.mark.parametrize("line_end", ["\r\n", "\r", " \t\n\n"])
def test_a_file_reads_the_same_however_an_editor_saves_it(tmp_path, line_end):
    saved = "\ufeff" + EXAMPLE.replace("\n", line_end).replace(" = ", "\t=\t").rstrip()
    assert loaded(tmp_path, saved) == loaded(tmp_path, EXAMPLE)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_another_encoding_is_refused_with_the_option_that_takes_it(tmp_path, encoding):
    expected = loaded(tmp_path, EXAMPLE)
    with pytest.raises(ConfigError, match="--config-encoding"):
        loaded(tmp_path, EXAMPLE, encoding)
    assert load_config(tmp_path / "kvision.toml", encoding) == expected


def test_a_camera_may_use_a_region_from_further_formats(tmp_path):
    (tmp_path / "more.toml").write_text("mars = {style = 'eu', patterns = ['LL-NNNN']}")
    config = loaded(tmp_path, "plate_formats = 'more.toml'\ncameras.gate.region = 'mars'")
    settings = config.settings("gate")
    assert (settings.region, settings.plate_formats) == ("mars", tmp_path / "more.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[cameras.gate]\nsorce = 'rtsp://a:hunter2@b'", "cameras.gate.sorce: unknown key"),
        ("[cameras.gate]\npassword = 'hunter2'", "cameras.gate.source: missing"),
        ("cameras.gate = 'rtsp://a:hunter2@b'", "cameras.gate: expected a table"),
        (
            "cameras.gate.source = 'rtps://a:hunter2@b'",
            "cameras.gate.source: has an unknown scheme",
        ),
        ("cameras.gate.source = 'a:hunter2@b/c'", "cameras.gate.source: is neither"),
        ("cameras.gate.source = rtsp://a:hunter2@b", "line 1"),
        ("cameras.gate.transport = 'http'", "cameras.gate.transport"),
        ("cameras.gate.region = 'mars'", "cameras.gate.region"),
        (
            "cameras.gate.ignore = [[[0, 0], [640, 0], [0, 9]]]",
            r"gate.ignore\[0\]\[1\]\[0\].*0 to 1",
        ),
        ("cameras.a = {source = 'rtsp://b', password_env = 'hunter2'}", "cameras.a.password_env"),
        ("max_size = '500'", "max_size: expected a size"),
        ("max_age = '6m'", "max_age: write min"),
        ("prototypes = 'gone.json'", "prototypes: "),
        ("plate_formats = 'gone.toml'", "plate_formats: .*no such file"),
        (r'store = "D:\new"', "store: .*single quotes"),
        (r'store = "C:\Users"', "line 1.*single quotes"),
        (r'cameras.gate.password = "hunter2\x"', "line 1.*single quotes"),
        ("pre_roll_s = 2,5", "line 1, column 15"),
        ("alerts.webhook = 'hunter2'", "alerts.webhook"),
        ("alerts.mqtt.port = 1883", "alerts.mqtt.host: missing"),
        ("alerts.known_plates = ['AB/12']", "alerts.known_plates"),
    ],
)
def test_a_mistake_is_named_by_its_key_and_no_password_is_shown(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message) as error:
        choose_cameras([], loaded(tmp_path, text))
    assert "hunter2" not in str(error.value)


def test_a_mistake_stops_the_command_before_anything_starts(kvision, tmp_path):
    (tmp_path / "a.toml").write_text("max_sise = '1GB'")
    done = kvision("watch", "--config", "a.toml", "--store", "store", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "kvision: a.toml: max_sise: unknown key\n")
    assert not (tmp_path / "store").exists()


@given(PASSWORDS)
def test_a_password_reaches_the_camera_pasted_escaped_or_given_apart(password):
    password = f"x{password}x"
    for source in (
        parse_source(f"rtsp://admin:{password}@cam:554/live"),
        parse_source(f"rtsp://admin:{quote(password, safe='')}@cam:554/live"),
        parse_source("rtsp://cam:554/live", user="admin", password=password),
    ):
        urls = [urlsplit(address) for address in source.addresses]
        assert ("admin", password, "cam", "/live") in [
            (url.username, unquote(url.password), url.hostname, url.path) for url in urls
        ]
        assert source.name == "cam-554-live"
        assert password not in repr(source)


@pytest.mark.parametrize("password", ["p@s:s/#?%", "a&b", "100%", "a%41", "a+b c"])
def test_a_password_in_the_query_reaches_the_camera(password):
    for source in (
        parse_source(f"http://cam/video?user=admin&password={password}&channel=1"),
        parse_source(
            "http://cam/video?user=admin&password={password}&channel=1", password=password
        ),
    ):
        expected = {"user": ["admin"], "password": [password], "channel": ["1"]}
        assert expected in [parse_qs(urlsplit(address).query) for address in source.addresses]
        assert source.name == "cam-video"


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://cam/user=admin_password=hunter2_channel=1.sdp",
        "rtsps://cam:7441/hunter2AccessToken?enableSrtp",
        "http://cam/cgi?usr=admin&pwd=hunter2",
        "http://cam/cgi?key=hunter2",
    ],
)
def test_a_cameras_name_holds_no_secret(url):
    assert "hunter2" not in repr(parse_source(url))


def test_sources_get_distinct_names_and_a_missing_file_an_error(tmp_path):
    sources = ["rtsp://cam/a?channel=1", "rtsp://cam/a?channel=2", "0", str(tmp_path / "gone.mp4")]
    *cameras, error = choose_cameras(sources, load_config(None))
    assert [camera.name for camera in cameras] == ["cam-a", "cam-a-2", "video0"]
    assert isinstance(error, InputError)


def test_a_known_plate_is_matched_through_a_look_alike_unless_matching_is_exact():
    labels = {"AB12 CDE": "van"}
    assert Watchlist(labels).match("A812CDE") == {
        "plate": "AB12 CDE",
        "label": "van",
        "distance": 1,
    }
    assert Watchlist(labels).match("AB12CDF") is None
    assert Watchlist(labels, exact=True).match("A812CDE") is None


def test_limits_are_read_as_people_type_them():
    assert [parse_size(text) for text in ("500GB", "1.5 tb", "2GiB")] == [5e11, 1.5e12, 2**31]
    assert [parse_age(text) for text in ("30d", "2 weeks", "90min")] == [2_592_000, 1_209_600, 5400]


def test_the_manuals_example_loads_and_its_reference_names_every_key(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "cameras.md").read_text("utf-8")
    monkeypatch.setenv("GATE_PASSWORD", "hunter2")
    config = loaded(tmp_path, manual.split("```toml")[1].split("```")[0])
    assert [camera.name for camera in choose_cameras([], config)] == ["gate", "shed"]
    tables = (config, config.cameras["gate"], config.alerts, config.alerts.mqtt)
    keys = {key for table in tables for key in table.__struct_fields__}
    assert {key for key in keys if f"`{key}`" not in manual} == {"cameras", "alerts", "mqtt"}
