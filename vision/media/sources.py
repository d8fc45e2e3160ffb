"""Camera addresses as people paste them. Passwords enter here, and leave only towards FFmpeg."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, urlsplit

from vision.batch import check_readable
from vision.errors import InputError

PASSWORD_PLACEHOLDER = "{password}"

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_URL = re.compile(r"(\w+)://(.*)", re.DOTALL)
_QUERY_PASSWORD = re.compile(r"(?is)([?&](?:pass(?:wd|word)?|pwd|loginpas)=)(.*?)(?=&\w+=|$)")
_ENCODED = re.compile(r"(?:[^%@/#?\s]|%[0-9a-fA-F]{2})*")
# Longer parts of a path may be access tokens, and parts with "=" may be passwords.
_PLAIN_PATH = re.compile(r"(/[\w.-]{0,14})*")


@dataclass(frozen=True, slots=True)
class Source:
    """A camera's stream, a webcam, or a file played at its own pace."""

    kind: Literal["rtsp", "http", "webcam", "file"]
    name: str
    """Safe to show."""
    addresses: tuple[str, ...] = field(repr=False)
    """The likeliest first: "a%41" in a password may or may not be an escape."""
    transport: str = "auto"


def parse_source(
    text: str, *, user: str | None = None, password: str | None = None, transport: str = "auto"
) -> Source:
    """Understand a URL, a webcam's number or device, or a file's path.

    A password may stand in the URL, escaped or not. One that is given apart replaces
    `PASSWORD_PLACEHOLDER`, if the URL has that.
    """
    if url := _URL.fullmatch(text.strip()):
        return _stream(url[1].lower(), url[2], user, password, transport)
    if re.fullmatch(r"\d+|/dev/(video\d+|v4l/.+)", text) and not Path(text).is_file():
        device = f"/dev/video{text}" if text.isdigit() else text
        return Source("webcam", Path(device).name, (device,))
    path = Path(text)
    # A mistyped URL is no file, but its password is as secret.
    if re.search(r":.*@|=|^(rtsp|http)", text) and not path.exists():
        raise InputError("a source", "is neither a file nor a URL such as rtsp://host/path")
    check_readable(path)
    return Source("file", path.stem.encode(errors="replace").decode(), (text,))


def _stream(
    scheme: str, rest: str, user: str | None, password: str | None, transport: str
) -> Source:
    if scheme not in _SCHEMES:
        raise InputError("a source", f"has an unknown scheme; expected {', '.join(_SCHEMES)}")
    query = _QUERY_PASSWORD.search(rest)
    head, tail = (rest[: query.start()], rest[query.start() :]) if query else (rest, "")
    # The host follows the last "@", unless a path has begun before any password could.
    login, _, place = head.rpartition("@") if re.match(r"[^/:]*(:.*)?@", head) else ("", "", head)
    typed_user, _, typed_password = login.partition(":")

    def address(escape: bool) -> str:
        def spelled(typed: str) -> str:
            return quote(typed, safe="%" if not escape and _ENCODED.fullmatch(typed) else "")

        def in_query(found: re.Match[str]) -> str:
            return found[0] if found[2] == PASSWORD_PLACEHOLDER else found[1] + spelled(found[2])

        name = spelled(typed_user) if user is None else quote(user, safe="")
        secret = spelled(typed_password) if password is None else quote(password, safe="")
        target = (place + _QUERY_PASSWORD.sub(in_query, tail)).replace(PASSWORD_PLACEHOLDER, secret)
        return f"{scheme}://{f'{name}:{secret}@' if name else ''}{target}"

    try:
        parts = urlsplit(f"//{place}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host:
        raise InputError("a source", "has no valid host and port")
    path = parts.path if _PLAIN_PATH.fullmatch(parts.path) else ""
    name = "-".join(filter(None, [host, str(port or ""), *path.split("/")]))
    addresses = tuple(dict.fromkeys([address(False), address(True)]))
    return Source("rtsp" if scheme.startswith("rtsp") else "http", name, addresses, transport)
