"""One `kvision watch` with many cameras, good and bad, and what it leaves behind."""

import base64
import hashlib
import json
import math
import signal
import sqlite3
import threading
import time
from contextlib import ExitStack, closing
from datetime import datetime
from itertools import count, pairwise
from types import SimpleNamespace
from urllib.parse import parse_qs, quote, urlsplit

import av
import paho.mqtt.client as mqtt
import pytest

from tests.media.footage import play, played_seconds, walks, write_video
from tests.recorder import servers
from tests.recorder.servers import LOOPBACK, PATIENT, Cable, Watch, wait_for
from vision.media.pictures import encode_jpeg
from vision.recorder.mqtt import slug
from vision.store import search

PASSWORD = "p@s:s/#?%"
# mediamtx takes no colon in a password, and other punctuation only by its hash.
RTSP_PASSWORD = PASSWORD.replace(":", "")
RTSP_HASH = "sha256:" + base64.b64encode(hashlib.sha256(RTSP_PASSWORD.encode()).digest()).decode()
BASIC_LOGIN = "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
LAP_S = 10
SCENE = walks((3, 7))
MJPEG = "东门"
GOOD_CAMERAS = ["tcp", "pasted", "udp", MJPEG, "ts", "file"]


def serve_cameras(video, cue, attempts):
    def handle(request, stop):
        url = urlsplit(request.path)
        if url.path == "/ts" and request.headers["Authorization"] == BASIC_LOGIN:
            servers.answer(request, content_type="video/mp2t")
            options = {"flush_packets": "1"}
            with av.open(request.wfile, "w", format="mpegts", options=options) as output:
                servers.play_into(video, output, stop, cue=cue)
        elif parse_qs(url.query).get("password") == [PASSWORD]:
            servers.answer(request, content_type="multipart/x-mixed-replace; boundary=frame")
            began, first_tick = time.monotonic(), math.inf
            for tick in count():  # 5 a second, where FFmpeg assumes 25
                first_tick = min(first_tick, tick) if cue.is_set() else math.inf
                jpeg = encode_jpeg(SCENE((tick - first_tick) / 5))
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                request.wfile.write(head.encode() + jpeg + b"\r\n")
                if stop.wait(began + (tick + 1) / 5 - time.monotonic()):
                    return
        else:
            # An attempt's first request has no login: it learns how to authenticate.
            if url.path == "/locked" and "Authorization" not in request.headers:
                attempts.append(time.monotonic())
            servers.answer(request, 401)

    return servers.http_server(handle)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watch")
    video = write_video(folder / "lap.mov", SCENE, LAP_S, sound="pcm_alaw")
    mute = write_video(folder / "mute.mp4", SCENE, LAP_S)
    run = SimpleNamespace(store=folder / "store", posts=[], messages=[], attempts=[])
    # The walker comes when every camera is watched, however long that takes.
    cue, subscribed = threading.Event(), threading.Event()

    def receive(request, stop):
        body = request.rfile.read(int(request.headers["Content-Length"]))
        run.posts.append(json.loads(body))
        servers.answer(request, 503 if len(run.posts) == 1 else 200)

    with ExitStack() as stack:
        enter = stack.enter_context
        tcp = enter(servers.rtsp_server(folder, reader=("admin", RTSP_HASH)))
        udp = enter(servers.rtsp_server(folder, transport="udp"))
        http = enter(serve_cameras(mute, cue, run.attempts))
        hook, broker = enter(servers.http_server(receive)), enter(servers.mqtt_broker(folder))
        listener = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        listener.on_message = lambda _, __, got: run.messages.append(
            (got.topic, got.payload.decode())
        )
        listener.on_subscribe = lambda *_: subscribed.set()
        listener.connect(LOOPBACK, broker)
        listener.subscribe("#")
        listener.loop_start()
        stack.callback(listener.loop_stop)
        stack.callback(listener.disconnect)
        wait_for(subscribed.is_set)
        enter(servers.publishing(video, f"rtsp://{LOOPBACK}:{tcp}/yard", cue=cue))
        enter(servers.publishing(mute, f"rtsp://{LOOPBACK}:{udp}/yard", "udp", cue=cue))
        silent, dropped = enter(Cable(tcp)), enter(Cable(tcp))
        silent.silent = True
        login = f"rtsp://admin:{RTSP_PASSWORD}@{LOOPBACK}"
        (folder / "cameras.toml").write_text(
            f"""
            store = "store"
            plates = false
            [cameras]
            tcp.source = "rtsp://{LOOPBACK}:{tcp}/yard"
            tcp.user = "admin"
            tcp.password_env = "SECRET"
            pasted.source = "{login}:{tcp}/yard"
            udp.source = "rtsp://{LOOPBACK}:{udp}/yard"
            "{MJPEG}".source = "http://{LOOPBACK}:{http}/mjpeg?password={PASSWORD}"
            ts.source = "http://admin:{PASSWORD}@{LOOPBACK}:{http}/ts"
            file.source = "mute.mp4"
            masked = {{source = "mute.mp4", ignore = [[[0, 0.3], [1, 0.3], [1, 0.9], [0, 0.9]]]}}
            refused.source = "{login}:{enter(servers.reserved_port())}/yard"
            locked.source = "http://admin:{PASSWORD}@{LOOPBACK}:{http}/locked"
            forced = {{source = "rtsp://{LOOPBACK}:{udp}/yard", transport = "tcp"}}
            silent.source = "{login}:{silent.port}/yard"
            stalled.source = "{login}:{dropped.port}/yard"
            [alerts]
            webhook = "http://{LOOPBACK}:{hook}/hook"
            mqtt = {{host = "{LOOPBACK}", port = {broker}}}
            """,
            "utf-8",
        )
        run.began, secret = time.time(), {"SECRET": RTSP_PASSWORD}
        watch = enter(Watch("--config", folder / "cameras.toml", setup=PATIENT, env=secret))
        watch.wait_until_online(*GOOD_CAMERAS, "stalled")
        wait_for(lambda: ("kvision/available", "online") in run.messages)
        cue.set()
        watch.wait(camera="stalled", kind="motion", state="start")
        dropped.silent = True
        watch.wait(camera="silent", kind="offline")
        silent.silent = False
        watch.wait(camera="stalled", kind="offline")
        dropped.silent = False
        for camera in ("silent", "stalled"):
            watch.wait(camera=camera, kind="offline", state="end")
        for camera in GOOD_CAMERAS:
            watch.wait(camera=camera, kind="motion", state="end")
        wait_for(lambda: len(run.attempts) >= 4)
        silent.silent = True  # Ctrl-C must not wait for a camera
        run.exit_code = watch.stop(signal.SIGINT)
        run.ended = time.time()
        wait_for(lambda: ("kvision/available", "offline") in run.messages)
    run.notices, run.log, run.output = watch.notices, watch.log, watch.output
    return run


@pytest.mark.parametrize("camera", GOOD_CAMERAS)
def test_each_kind_of_source_has_its_event_stored(run, camera):
    notice = run.notices(camera=camera, kind="motion", state="end")[0]
    event = search(run.store, camera=camera, kind="motion")[0]
    assert (event.id, str(event.clip), event.ongoing) == (notice["id"], notice["clip"], False)
    # MJPEG is timed by its arrival, which a busy machine delays. FFmpeg's own rate would give 0.8.
    tolerance_s = 2 if camera == MJPEG else 1
    assert (event.end - event.start).total_seconds() == pytest.approx(4, abs=tolerance_s)
    assert abs((datetime.fromisoformat(notice["start"]) - event.start).total_seconds()) < 0.01
    assert run.began < event.start.timestamp() < run.ended
    assert event.thumbnail.stat().st_size
    pictures = [picture for _, picture in play(event.clip)]
    assert any(picture[100].min(axis=0).max() < 60 for picture in pictures), "no walker"
    assert played_seconds(event.clip) > 4


def test_a_cameras_sound_is_kept(run):
    with av.open(run.notices(camera="tcp", kind="motion", state="end")[0]["clip"]) as clip:
        assert sum(frame.samples for frame in clip.decode(audio=0)) > 4 * 8000


def test_an_ignored_region_gives_no_event(run):
    assert not run.notices(camera="masked")


@pytest.mark.parametrize("camera", ["refused", "locked", "forced", "silent", "stalled"])
def test_an_outage_is_one_event_and_one_line(run, camera):
    assert [n["state"] for n in run.notices(camera=camera, kind="offline")] == ["start", "end"]
    assert len(search(run.store, camera=camera, kind="offline")) == 1
    assert sum(f"{camera}: offline" in line for line in run.log) == 1


def test_an_outage_names_its_cause(run):
    log = "".join(run.log)
    assert "refused: offline: connection refused" in log
    assert "locked: offline: the user name or password was refused" in log
    assert "forced: offline: the camera refuses this transport" in log
    assert "stalled: offline: no answer" in log


def test_a_stream_that_stalls_has_its_clip_closed_before_it_is_called_offline(run):
    story = run.notices(camera="stalled")
    assert [(n["kind"], n["state"]) for n in story[:3]] == [
        ("motion", "start"),
        ("motion", "end"),
        ("offline", "start"),
    ]
    assert played_seconds(story[1]["clip"]) > 1


def test_reconnection_waits_longer_each_time(run):
    delays = [later - earlier for earlier, later in pairwise(run.attempts)]
    assert len(delays) >= 3
    assert all(delay > 0.85 * 2**attempt for attempt, delay in enumerate(delays[:3]))


def test_ctrl_c_ends_every_event_and_marks_the_cameras_stopped(run):
    assert run.exit_code == 0
    assert len(run.notices(state="start")) == len(run.notices(state="end"))
    assert not any(event.ongoing for event in search(run.store))
    with closing(sqlite3.connect(run.store / "index.sqlite")) as index:
        assert index.execute("SELECT DISTINCT state FROM cameras").fetchall() == [("stopped",)]
        ((seen_s, kept_s),) = index.execute("SELECT seen_s, kept_s FROM cameras WHERE name = 'tcp'")
    assert 2 < kept_s <= seen_s


def test_the_password_appears_nowhere(run):
    files = [path for path in run.store.rglob("*") if path.is_file()]
    text = str([run.log, run.output, run.posts, run.messages, files])
    everything = text.encode() + b"".join(path.read_bytes() for path in files)
    for secret in ("p@s:s", "p@ss/", "s/#?%", quote("p@s"), quote("/#?%", safe="")):
        assert secret.encode() not in everything


def test_the_webhook_gets_every_notice_although_it_failed_once(run):
    assert run.posts[0] == run.posts[1]
    assert sorted(map(json.dumps, run.posts[1:])) == sorted(map(json.dumps, run.notices()))


def test_home_assistant_discovers_sensors_that_follow_the_events(run):
    def payloads(topic):
        return [payload for each, payload in run.messages if each == topic]

    node = f"kvision_{slug(MJPEG)}"
    assert node.isascii()
    sensor = json.loads(payloads(f"homeassistant/binary_sensor/{node}/motion/config")[0])
    assert (sensor["device"]["name"], sensor["device_class"]) == (MJPEG, "motion")
    assert payloads(sensor["state_topic"]) == ["OFF", "ON", "OFF"]
    assert payloads(sensor["availability_topic"]) == ["online", "offline"]
    assert payloads("kvision/stalled/connectivity")[:3] == ["ON", "OFF", "ON"]
    assert list(map(json.loads, payloads("kvision/tcp/event"))) == run.notices(camera="tcp")
