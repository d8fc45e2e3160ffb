import base64
import io
import re
import time
from datetime import datetime
from importlib.resources import files
from pathlib import Path

import av
import pytest
from PIL import Image

from tests.store.builders import add_event
from vision.store import delete_events, plan_deletion, search
from vision.store.retention import stored_bytes
from vision.store.writing import Tally
from vision.web.api import Api
from vision.web.pages import static_address

NOON = datetime(2026, 6, 1, 12).timestamp()


def ids(answer):
    return [event["id"] for event in answer.json()["events"]]


def converted(client, event_id):
    deadline = time.monotonic() + 60
    while (answer := client.post(f"/api/events/{event_id}/h264")).status_code == 202:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return answer


def test_events_come_in_pages_that_new_events_do_not_disturb(store, client):
    for second, text in enumerate(["AB12", "XAB12", "AB12", "A812", "ZZ99"]):
        add_event(store, NOON + second + 0.1, plates=[text])
    query = {"plate": "ab 12", "kind": "", "limit": 2}
    first = client.get("/api/events", params=query)
    add_event(store, NOON + 10, plates=["AB12"])
    second = client.get("/api/events", params=query | {"after": first.json()["next"]})
    assert (ids(first), ids(second), second.json()["next"]) == ([3, 1], [4, 2], None)
    assert str(store.folder) not in first.text


def test_an_events_files_are_served_whole_in_part_and_as_a_download(store, client):
    clip = add_event(store, NOON, camera='东门"\r\nx: y', plates=["AB12"])
    clip.write_bytes(b"0123456789")
    event = client.get("/api/events/1").json()
    assert client.get(event["thumbnail"]).content == b"thumbnail"
    assert Image.open(io.BytesIO(client.get(event["plates"][0]["crop"]).content)).size == (90, 20)
    part = client.get(event["clip"], headers={"range": "bytes=2-4"})
    assert (part.status_code, part.content) == (206, b"234")
    download = client.get(event["clip"], params={"download": 1})
    assert download.content == b"0123456789"
    assert download.headers["content-disposition"] == (
        "attachment; filename*=utf-8''2026-06-01_120000_%E4%B8%9C%E9%97%A8-x-y_motion_AB12_1.mp4"
    )


def test_a_clip_that_grows_while_it_is_sent_arrives_as_it_was(store, client):
    clip = add_event(store, NOON, clip_bytes=30_000_000, final=False)
    with client.stream("GET", "/api/events/1/clip") as answer, clip.open("ab") as file:
        file.write(b"later")
        file.flush()
        assert answer.read() == bytes(30_000_000)
    assert client.get("/api/events/1/clip").content.endswith(b"later")


@pytest.mark.parametrize("name", ["../secret.txt", "{secret}", "index.sqlite", "clips/link.mp4"])
def test_nothing_but_the_stores_own_media_is_served(store, client, tmp_path, name):
    add_event(store, NOON, plates=["AB12"])
    (secret := tmp_path / "secret.txt").write_text("secret")
    (store.folder / "clips/link.mp4").symlink_to(secret)
    with store.transaction() as database:
        database.execute(
            "UPDATE events SET clip = ?1, thumbnail = ?1", [name.format(secret=secret)]
        )
        database.execute("UPDATE plates SET crop = ?", [name.format(secret=secret)])
    for path in ("/api/events/1/clip", "/api/events/1/thumbnail", "/api/plates/1/crop"):
        assert client.get(path).status_code == 404
    assert client.post("/api/events/1/h264").status_code == 404
    assert client.get(f"{static_address()}/%2e%2e/api.py").status_code == 404


def test_wrong_requests_get_a_reason(store, client):
    add_event(store, NOON, plates=["AB12"])
    wrong_queries = ["since=soon", "kind=cat", "plate=-", "limit=0", "limit=1001", "after=1"]
    for answer, status in [
        *((client.get(f"/api/events?{query}"), 400) for query in wrong_queries),
        (client.get(f"/api/events?after=0_1_{10**30}"), 400),
        (client.get("/api/timeline?day=9999-12-31"), 400),
        *((client.get(f"/api/events/{number}"), 404) for number in (2, "x", 10**30)),
        *((client.patch("/api/plates/1", json={"text": t}), 400) for t in ("", "<b>", "A*", 12)),
        (client.patch("/api/plates/1", content=b"\xff"), 400),
        (client.patch("/api/plates/1", content=b" " * 5000), 413),
        (client.patch("/api/plates/2", json={"text": "AB12"}), 404),
        (client.post("/api/read", content=b"<html>"), 400),
        (client.delete("/api/events/1"), 405),
    ]:
        assert (answer.status_code, list(answer.json())) == (status, ["error"]), answer.url
    assert search(store.folder)[0].plates[0].text == "AB12"


def test_the_timeline_holds_the_day_and_what_reaches_into_it(store, client):
    add_event(store, NOON - 10 * 86_400, camera="roof", kind="offline")
    for second in (0, 20, 3600):
        add_event(store, NOON + second, plates=[f"AB{second}"])
    with store.transaction() as database:
        database.execute("UPDATE events SET end_time = ? WHERE id = 1", (NOON,))
    timeline = client.get("/api/timeline", params={"since": "2026-06-01 12:30"}).json()
    assert (timeline["day"], len(timeline["hours"])) == ("2026-06-01", 24)
    assert (timeline["since_s"], timeline["until_s"]) == (45_000, 86_400)
    assert {camera["name"]: camera["marks"] for camera in timeline["cameras"]} == {
        "gate": [
            {"kind": "motion", "start_s": 43_200, "end_s": 43_225, "ids": [2, 3]},
            {"kind": "motion", "start_s": 46_800, "end_s": 46_805, "ids": [4]},
        ],
        "roof": [{"kind": "offline", "start_s": 0, "end_s": 43_200, "ids": [1]}],
    }
    (gate,) = client.get("/api/timeline?plate=ab20").json()["cameras"]
    assert [mark["ids"] for mark in gate["marks"]] == [[3]]
    assert client.get("/api/timeline?day=2026-06-02").json()["cameras"] == []


def test_status_does_not_call_a_dead_recorders_camera_online(store, client):
    add_event(store, NOON, camera="archive", clip_bytes=1000)
    store.report_camera("gate", "online", Tally(seen_s=100, kept_s=10))
    store.report_camera("roof", "offline", Tally())
    store.report_camera("yard", "online", Tally(seen_s=100, kept_s=40))
    with store.transaction() as database:
        database.execute("UPDATE cameras SET alive_until = ? WHERE name = 'yard'", (NOON,))
    status = client.get("/api/status").json()
    assert [(c["state"], c["dropped_share"], c["stored_bytes"]) for c in status["cameras"]] == [
        ("files", None, 1009),
        ("online", 0.9, 0),
        ("offline", None, 0),
        ("stopped", 0.6, 0),
    ]
    assert (status["dropped_share"], status["stored_bytes"]) == (0.75, stored_bytes(store))


def test_a_converted_copy_is_made_once_and_goes_with_its_event(store, client, videos):
    clip = videos(add_event(store, NOON), "libx265")
    original, size_before = clip.read_bytes(), stored_bytes(store)
    assert client.get("/api/events/1").json()["h264"] is None
    content = client.get(converted(client, 1).json()["h264"]).content
    with av.open(io.BytesIO(content)) as container:
        assert [stream.codec_context.name for stream in container.streams] == ["h264", "aac"]
        assert len(list(container.decode(video=0))) == 60
    assert client.post("/api/events/1/h264").status_code == 200
    assert (clip.read_bytes(), stored_bytes(store)) == (original, size_before + len(content))
    delete_events(store.folder, plan_deletion(store.folder, until="2026-06-02"))
    assert not list(store.folder.rglob("*.mp4"))


def test_a_clip_that_cannot_be_converted_says_why_and_can_be_tried_again(store, client, videos):
    damaged = add_event(store, NOON)
    videos(add_event(store, NOON, final=False))
    assert "not a video" in converted(client, 1).json()["error"]
    assert client.get("/api/events/1/h264").status_code == 404
    assert "once its event has ended" in converted(client, 2).json()["error"]
    videos(damaged)
    assert converted(client, 1).json()["state"] == "ready"


def test_a_photo_is_read_upright(client):
    with Image.open(str(files("vision.media_samples") / "street.jpg")) as street:
        exif, photo = Image.Exif(), io.BytesIO()
        exif[0x0112] = 6
        street.rotate(90, expand=True).save(photo, "JPEG", exif=exif, quality=95)
    answer = client.post("/api/read?preview=1", content=photo.getvalue()).json()
    assert "京A88K27" in [plate["text"] for plate in answer["plates"]]
    preview = Image.open(io.BytesIO(base64.b64decode(answer["preview"].split(",")[1])))
    assert preview.size == (answer["width"], answer["height"]) == street.size


def test_the_docs_list_every_endpoint(store):
    manual = (Path(__file__).parents[2] / "docs/review-page.md").read_text("utf-8")
    documented = set(re.findall(r"^\| `([A-Z]+) /api(\S+)`", manual, re.MULTILINE))
    routes = Api(store, None, "auto").routes()
    assert documented == {(min(route.methods), route.path) for route in routes}
