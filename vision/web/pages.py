"""The HTML pages, made so that a returning browser needs one request to show the first events."""

import hashlib
from functools import cache
from pathlib import Path

from starlette.responses import HTMLResponse

STATIC = Path(__file__).with_name("static")


@cache
def static_address() -> str:
    """It changes whenever a file does, so browsers may keep the files for good."""
    content = b"".join(file.read_bytes() for file in sorted(STATIC.glob("*.*")))
    return f"/static/{hashlib.sha256(content).hexdigest()[:10]}"


def html_page(name: str, *, status: int = 200, answers: bytes = b"{}") -> HTMLResponse:
    """`answers` is JSON for the page's script."""
    html = (STATIC / name).read_bytes().replace(b"{static}", static_address().encode())
    # Without a "<", no camera's name can close the element that holds the JSON.
    return HTMLResponse(html.replace(b"{answers}", answers.replace(b"<", rb"\u003c")), status)
