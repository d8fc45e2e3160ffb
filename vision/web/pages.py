"""The HTML pages, made so that a returning browser needs one request to show the first events."""

import hashlib
from collections.abc import AsyncIterator, Callable
from functools import cache
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, StreamingResponse

STATIC = Path(__file__).with_name("static")


@cache
def static_address() -> str:
    """It changes whenever a file does, so browsers may keep the files for good."""
    content = b"".join(file.read_bytes() for file in sorted(STATIC.glob("*.*")))
    return f"/static/{hashlib.sha256(content).hexdigest()[:10]}"


def locked_page() -> HTMLResponse:
    return HTMLResponse(_html("locked.html"), 401)


def review_page(first_answers: Callable[[], bytes]) -> StreamingResponse:
    """Send the page at once, so that the browser sets it up while the store is being searched."""
    before, after = _html("index.html").split(b"{answers}")

    async def parts() -> AsyncIterator[bytes]:
        yield before
        # Without a "<", no camera's name can close the element that holds the JSON.
        yield (await run_in_threadpool(first_answers)).replace(b"<", rb"\u003c") + after

    return StreamingResponse(parts(), media_type="text/html")


@cache
def _html(name: str) -> bytes:
    return (STATIC / name).read_bytes().replace(b"{static}", static_address().encode())
