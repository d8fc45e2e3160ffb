"""Real servers on loopback, cameras that publish to them, and `kvision watch` as a process."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat

import av
import pytest

from vision.workers import ONE_THREAD

LOOPBACK = "127.0.0.1"
DEADLINE_S = 120
"""Ends a wait for what will never come. No test should come near it, however busy the machine."""

PATIENT = """
from vision.recorder import alerts, analyser, mqtt
analyser._THIN_LAG_S = analyser._KEYFRAME_LAG_S = float("inf")
alerts._WEBHOOK_TIMEOUT_S = alerts._FAREWELL_S = mqtt._FAREWELL_S = 60
"""
"""A set-up for `Watch` that gives up on no frame and no alert because the machine is busy."""


def wait_for(condition, timeout_s=DEADLINE_S):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)
    return result


@contextmanager
def reserved_port():
    """Yield a port that refuses connections, and that Linux hands to nobody else meanwhile.

    A server that names it can listen there, as servers set SO_REUSEADDR too.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) == 0


def program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return path or pytest.skip(f"{name} is not installed")


@contextmanager
def running(command, port=None, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet | options) as process:
        try:
            if port:
                wait_for(lambda: process.poll() is not None or is_listening(port))
                assert process.returncode is None, f"{command} has exited"
            yield process
        finally:
            process.kill()


@contextmanager
def rtsp_server(folder, *, transport="tcp", reader=None):
    """Yield the port of a mediamtx. With `reader`, a user and password, reading needs those."""
    users = [{"user": "any", "permissions": [{"action": "publish"}]}]
    user, password = reader or ("any", "")
    users.append({"user": user, "pass": password, "permissions": [{"action": "read"}]})
    with reserved_port() as port:
        # A pair of UDP ports cannot be reserved. These lie below those that Linux hands out.
        rtp_port = port // 4 * 2
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"{LOOPBACK}:{port}",
            "rtpAddress": f"{LOOPBACK}:{rtp_port}",
            "rtcpAddress": f"{LOOPBACK}:{rtp_port + 1}",
            "rtspTransports": [transport],
            "writeQueueSize": 4096,
            "authInternalUsers": users,
            "paths": {"all_others": {}},
        }
        config = folder / f"mediamtx-{port}.yml"
        config.write_text(json.dumps(settings))
        with running([program("mediamtx"), config], port, cwd=folder):
            yield port


@contextmanager
def mqtt_broker(folder):
    """Yield the port of a mosquitto."""
    with reserved_port() as port:
        config = folder / "mosquitto.conf"
        config.write_text(f"listener {port} {LOOPBACK}\nallow_anonymous true\n")
        with running([program("mosquitto"), "-c", config], port):
            yield port


def _lap_lengths(whole_s, cue):
    if cue is None:
        yield from repeat(whole_s)
    while not cue.is_set():
        yield 1
    yield whole_s
    yield from repeat(1)


def play_into(video, output, stop, *, cue=None, on_air=lambda: None):
    """Copy a file's packets to an open container at their own pace, again and again.

    With a `cue`, only the first second is repeated, and the whole file plays once when that is set.
    """
    with av.open(video) as source:
        streams = [output.add_stream_from_template(stream) for stream in source.streams]
        whole_s = round(float(source.streams.video[0].duration * source.streams[0].time_base), 3)
    output.start_encoding()
    on_air()
    began, played_s = time.monotonic(), 0
    for length_s in _lap_lengths(whole_s, cue):
        with av.open(video) as source:
            for packet in source.demux():
                if not packet.size or packet.dts * packet.time_base >= length_s:
                    continue
                shift = round(played_s / float(packet.time_base))
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                if stop.wait(began + float(packet.dts * packet.time_base) - time.monotonic()):
                    return
                packet.stream = streams[packet.stream_index]
                output.mux(packet)
        played_s += length_s


def started(work, *arguments):
    """A daemon, so that a thread that is stuck fails its test but cannot hold up the exit."""
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def join(thread):
    thread.join(DEADLINE_S)
    assert not thread.is_alive(), f"{thread.name} is stuck"


@contextmanager
def in_background(work):
    stop = threading.Event()
    thread = started(work, stop)
    try:
        yield
    finally:
        stop.set()
        join(thread)


@contextmanager
def publishing(video, url, transport="tcp", *, cue=None):
    """Enter once the server has the stream: a reader that came earlier would be refused."""
    on_air = threading.Event()

    def publish(stop):
        options = {"rtsp_transport": transport, "max_interleave_delta": "100000"}
        with av.open(url, "w", format="rtsp", options=options, timeout=DEADLINE_S) as output:
            play_into(video, output, stop, cue=cue, on_air=on_air.set)

    with in_background(publish):
        assert on_air.wait(DEADLINE_S)
        yield


@contextmanager
def http_server(handle):
    """Yield the port of a server that calls `handle(request, stop)` for each request."""
    stop = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        timeout = DEADLINE_S

        def do_GET(self):
            with suppress(OSError, av.FFmpegError):
                handle(self, stop)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        started(server.serve_forever, 0.05)
        try:
            yield server.server_port
        finally:
            stop.set()
            server.shutdown()


def answer(request, status=200, content_type="text/plain"):
    request.send_response(status)
    request.send_header("Content-Type", content_type)
    if status == 401:
        request.send_header("WWW-Authenticate", 'Basic realm="camera"')
    request.end_headers()


class Cable:
    """A TCP relay that can fall silent, or drop its connections."""

    def __init__(self, target_port):
        self.silent = False
        self.connections = 0
        self._target = (LOOPBACK, target_port)
        self._drop = threading.Event()
        self._stack = ExitStack()

    def __enter__(self):
        self._server = self._stack.enter_context(socket.create_server((LOOPBACK, 0)))
        self.port = self._server.getsockname()[1]
        self._stack.enter_context(in_background(self._relay))
        return self

    def __exit__(self, *_):
        self._stack.close()

    def drop(self):
        self._drop.set()
        wait_for(lambda: not self._drop.is_set())

    def _relay(self, stop):
        peers = {}

        def hang_up(ends):
            for end in ends:
                peers.pop(end).close()

        while not stop.is_set():
            if self._drop.is_set():
                hang_up(list(peers))
                self._drop.clear()
            for end in select.select([self._server, *peers], [], [], 0.02)[0]:
                if end is self._server:
                    near, far = end.accept()[0], socket.create_connection(self._target, DEADLINE_S)
                    near.settimeout(DEADLINE_S)
                    peers |= {near: far, far: near}
                    self.connections += 1
                elif end in peers:
                    try:
                        if not (data := end.recv(65536)):
                            raise ConnectionError
                        if not self.silent:
                            peers[end].sendall(data)
                    except OSError:
                        hang_up([end, peers[end]])
        hang_up(list(peers))


class Watch:
    """`kvision watch --json` in a process of its own, which runs the code in `setup` first."""

    def __init__(self, *arguments, setup=None, env=None, **options):
        entry = (
            ["-c", f"{setup}\nimport vision.cli; vision.cli.main()"] if setup else ["-m", "vision"]
        )
        command = [sys.executable, *entry, "watch", "--json", *map(str, arguments)]
        self.process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | (ONE_THREAD if setup else {}) | (env or {}),
            **options,
        )
        self.output, self.log = [], []
        self._readers = [
            started(self.output.extend, self.process.stdout),
            started(self.log.extend, self.process.stderr),
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        self.process.__exit__(None, None, None)
        assert "Traceback" not in "".join(self.log), "".join(self.log)

    def notices(self, **fields):
        records = [json.loads(line) for line in list(self.output) if line.endswith("\n")]
        return [record for record in records if fields.items() <= record.items()]

    def wait(self, times=1, **fields):
        """Wait until there are that many notices with these fields, and return the last."""
        self._wait_for(lambda: len(self.notices(**fields)) >= times)
        return self.notices(**fields)[times - 1]

    def wait_until_online(self, *cameras):
        self._wait_for(lambda: all(f"kvision: {name}: online\n" in self.log for name in cameras))

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.exit_code()

    def exit_code(self):
        """Wait until the process has ended, and all that it printed has been read."""
        code = self.process.wait(DEADLINE_S)
        for reader in self._readers:
            join(reader)
        return code

    def _wait_for(self, condition):
        with suppress(TimeoutError):
            wait_for(lambda: condition() or not any(each.is_alive() for each in self._readers))
        assert condition(), "".join(self.log + self.output)
