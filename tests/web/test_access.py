import io
import json
import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import repeat
from subprocess import PIPE

import httpx
import pytest
from PIL import Image

from tests.command import command_line
from tests.store.builders import add_event
from vision.store import search

PRIVATE = ("/", "/api/status", "/api/events", "/api/events/1/clip", "/api/plates/1/crop")


@pytest.fixture(autouse=True)
def event(store):
    add_event(store, 1.7e9, plates=["AB12CDE"])


def statuses(client, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return {client.get(path, headers=headers).status_code for path in PRIVATE}


def test_on_loopback_only_its_own_names_are_answered(client):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:9", "LOCALHOST"):
        assert statuses(client, host=host) == {200}
    for host in ("site.test", "localhost.site.test", "site.test@localhost", "192.0.2.1", "[", ""):
        assert statuses(client, host=host) == {403}


def test_other_sites_can_link_to_the_page_and_do_no_more(store, client):
    for origin in ("http://site.test", "http://127.0.0.1:1", "null"):
        assert statuses(client, origin=origin) == {403}
        client.patch("/api/plates/1", json={"text": "X"}, headers={"origin": origin})
    assert search(store.folder)[0].plates[0].text == "AB12CDE"
    assert statuses(client, origin=str(client.base_url).rstrip("/")) == {200}
    assert statuses(client, sec_fetch_site="cross-site", sec_fetch_dest="image") == {403}
    assert statuses(client, sec_fetch_site="cross-site", sec_fetch_dest="document") == {200}


def test_any_other_address_needs_a_token_even_if_none_was_given(serve):
    server, client = serve(host="0.0.0.0")
    assert len(server.made_token) >= 24
    assert statuses(client) == statuses(client, authorization="Bearer wrong") == {401}
    assert client.get("/?token=wrong").status_code == 401
    right = f"Bearer {server.made_token}"
    assert statuses(client, authorization=right, host="192.0.2.1:8420") == {200}
    assert statuses(client, authorization=right, host="site.test") == {403}


def test_the_link_signs_a_browser_in_and_leaves_the_address(serve):
    server, client = serve(token="p@ss w/rd&")
    assert "ss" not in server.link
    answer = client.get("/", params={"plate": "AB12", "token": "p@ss w/rd&"})
    assert (answer.status_code, answer.headers["location"]) == (303, "./?plate=AB12")
    assert "httponly" in answer.headers["set-cookie"].lower()
    assert statuses(client) == {200}


def test_a_name_for_a_proxy_needs_a_token_too(serve):
    server, client = serve(allowed_hosts=["Cams.test"])
    proxied = {"host": "cams.test", "origin": "https://cams.test"}
    assert statuses(client, **proxied) == {401}
    assert statuses(client, authorization=f"Bearer {server.made_token}", **proxied) == {200}


@contextmanager
def command_serving(store, environment=None, **limits):
    """Yield the process of the real command, and its address."""
    command = command_line("serve", "--store", store.folder, "--port", 0, **limits)
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True, env=environment) as run:
        try:
            yield run, httpx.URL(run.stdout.readline().strip())
        finally:
            run.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_its_address_and_stops_quietly_mid_video(kvision, store, stop):
    add_event(store, 1.7e9, clip_bytes=30_000_000)
    with command_serving(store) as (run, url):
        second = kvision("serve", "--store", store.folder, "--port", url.port)
        with httpx.stream("GET", url.join("api/events/2/clip"), trust_env=False) as paused:
            assert (url.host, paused.status_code) == ("127.0.0.1", 200)
            run.send_signal(stop)
            assert run.communicate(timeout=30)[1].count("\n") == 1
    assert run.returncode in (0, -signal.SIGTERM)
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert "already in use" in second.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap works on Linux only")
def test_oversized_uploads_are_refused_within_a_cap(store):
    def refusal(body, **headers):
        with closing(HTTPConnection(url.host, url.port, timeout=60)) as connection:
            connection.request("POST", "/api/read", body, headers)
            answer = connection.getresponse()
            return answer.status, json.load(answer)["error"]

    huge_picture = io.BytesIO()
    Image.new("1", (20_000, 20_000)).save(huge_picture, "PNG")  # 1.2 GB as RGB
    # Each thread of a numeric library reserves memory, so the cap would depend on the cores.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with command_serving(store, environment, max_bytes=800 * 10**6, max_cpu_s=30) as (_, url):
        too_large = (413, "larger than 64 MB, the limit")
        assert refusal(None, **{"content-length": str(10**11)}) == too_large
        assert refusal(repeat(bytes(10**6), 1000)) == too_large
        assert refusal(huge_picture.getvalue()) == (400, "larger than 80 megapixels")
