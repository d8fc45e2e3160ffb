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
from itertools import count

import av
import pytest

LOOPBACK = "127.0.0.1"


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return path or pytest.skip(f"{name} is not installed")


@contextmanager
def running(command, port=None, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            wait_for(lambda: port is None or is_listening(port))
            yield process
        finally:
            process.kill()


@contextmanager
def rtsp_server(folder, *, transport="tcp", reader=None):
    """Yield the port of a mediamtx. With `reader`, a user and password, reading needs those."""
    port, rtp_port = free_port(), free_port() // 2 * 2
    users = [{"user": "any", "permissions": [{"action": "publish"}]}]
    user, password = reader or ("any", "")
    users.append({"user": user, "pass": password, "permissions": [{"action": "read"}]})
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
def mqtt_broker(folder, port):
    config = folder / "mosquitto.conf"
    config.write_text(f"listener {port} {LOOPBACK}\nallow_anonymous true\n")
    with running([program("mosquitto"), "-c", config], port):
        yield


def play_into(video, output, stop):
    """Copy a file's packets to an open container at their own pace, again and again."""
    with av.open(video) as source:
        streams = [output.add_stream_from_template(stream) for stream in source.streams]
        length_s = round(float(source.streams.video[0].duration * source.streams[0].time_base), 3)
    began = time.monotonic()
    for lap in count():
        with av.open(video) as source:
            for packet in filter(lambda packet: packet.size, source.demux()):
                shift = round(lap * length_s / float(packet.time_base))
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                if stop.wait(
                    max(began + float(packet.dts * packet.time_base) - time.monotonic(), 0)
                ):
                    return
                packet.stream = streams[packet.stream_index]
                output.mux(packet)


@contextmanager
def in_background(work):
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(stop,))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def publishing(video, url, transport="tcp"):
    def publish(stop):
        options = {"rtsp_transport": transport, "max_interleave_delta": "100000"}
        with av.open(url, "w", format="rtsp", options=options, timeout=10) as output:
            play_into(video, output, stop)

    return in_background(publish)


@contextmanager
def http_server(handle):
    """Yield the port of a server that calls `handle(request, stop)` for each request."""
    stop = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError, av.FFmpegError):
                handle(self, stop)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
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
                    near, far = end.accept()[0], socket.create_connection(self._target)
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
    """`kvision watch --json` in a process of its own."""

    def __init__(self, *arguments, env=None, **options):
        command = [sys.executable, "-m", "vision", "watch", "--json", *map(str, arguments)]
        self.process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | (env or {}),
            **options,
        )
        self.output, self.log = [], []
        self._readers = [
            threading.Thread(target=lines.extend, args=(pipe,))
            for lines, pipe in ((self.output, self.process.stdout), (self.log, self.process.stderr))
        ]
        for reader in self._readers:
            reader.start()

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
        with suppress(TimeoutError):
            wait_for(
                lambda: len(self.notices(**fields)) >= times or self.process.poll() is not None
            )
        assert len(self.notices(**fields)) >= times, "".join(self.log + self.output)
        return self.notices(**fields)[times - 1]

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        code = self.process.wait(60)
        for reader in self._readers:
            reader.join()
        return code
