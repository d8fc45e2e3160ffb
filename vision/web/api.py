"""The JSON API. docs/review-page.md is its contract."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import anyio
import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from vision.errors import KvisionError
from vision.store.editing import correct_plate, remove_plate
from vision.store.export import clip_name, file_inside
from vision.store.index import Index
from vision.store.matching import QueryError
from vision.store.overview import store_status
from vision.store.search import StoredEvent, load_events
from vision.store.selection import Filters, Hit, Position, select
from vision.store.times import parse_time
from vision.web.conversions import Conversions
from vision.web.timeline import day_timeline, day_to_show

MAX_PHOTO_BYTES = 64 * 10**6
MAX_PAGE = 1000

_DEFAULT_PAGE = 48
_MAX_JSON_BYTES = 4096
_MAX_ID = 2**63 - 1
_UPLOAD_TIMEOUT_S = 300
_FILTERS = ("plate", "kind", "camera", "since", "until")


class Api:
    """The endpoints for one store. Plain methods run in worker threads."""

    def __init__(self, index: Index, conversions: Conversions, region: str) -> None:
        self._index = index
        self._conversions = conversions
        self._region = region
        # A decoded photo can take 240 MB.
        self._photo_turns = anyio.Semaphore(2)

    def routes(self) -> list[Route]:
        return [
            Route("/status", self.status),
            Route("/timeline", self.timeline),
            Route("/events", self.events),
            Route("/events/{id}", self.event),
            Route("/events/{id}/clip", self.clip),
            Route("/events/{id}/thumbnail", self.thumbnail),
            Route("/events/{id}/h264", self.converted_clip),
            Route("/events/{id}/h264", self.convert, methods=["POST"]),
            Route("/plates/{id}", self.correct, methods=["PATCH"]),
            Route("/plates/{id}", self.remove, methods=["DELETE"]),
            Route("/plates/{id}/crop", self.crop),
            Route("/read", self.read, methods=["POST"]),
        ]

    def first_answers(self, request: Request) -> bytes:
        """What the page would ask for first, as JSON. It asks itself, and explains, what fails."""
        answers = {}
        with suppress(KvisionError):
            answers["status"] = self._status()
            filters = _filters(request)
            hits = select(self._index, filters, limit=_DEFAULT_PAGE + 1)
            answers["events"] = self._page(filters, hits, _DEFAULT_PAGE)
            answers["timeline"] = day_timeline(self._index, filters, day_to_show(filters, hits))
        return msgspec.json.encode(answers)

    def status(self, request: Request) -> Response:
        return _Json(self._status())

    def timeline(self, request: Request) -> Response:
        filters = _filters(request)
        if typed := request.query_params.get("day"):
            day = parse_time(typed).date()
        else:
            day = day_to_show(filters, select(self._index, filters, limit=1))
        return _Json(day_timeline(self._index, filters, day))

    def events(self, request: Request) -> Response:
        filters = _filters(request)
        limit = _whole_number(request.query_params.get("limit") or str(_DEFAULT_PAGE))
        if not limit or limit > MAX_PAGE:
            raise QueryError(f"limit must be from 1 to {MAX_PAGE}")
        hits = select(self._index, filters, limit=limit + 1, after=_position(request))
        return _Json(self._page(filters, hits, limit))

    def event(self, request: Request) -> Response:
        return _Json(self._record(self._event(_id(request)), with_copy=True))

    def clip(self, request: Request) -> Response:
        event = self._event(_id(request))
        return _video(request, event, self._file(event.clip))

    def thumbnail(self, request: Request) -> Response:
        return _Snapshot(self._file(self._event(_id(request)).thumbnail), media_type="image/jpeg")

    def converted_clip(self, request: Request) -> Response:
        event = self._event(_id(request))
        return _video(request, event, self._file(self._conversions.finished_copy(event.id)))

    def convert(self, request: Request) -> Response:
        event = self._event(_id(request))
        try:
            ready = self._conversions.request(event, self._file(event.clip))
        except KvisionError as error:
            raise HTTPException(409, str(error)) from None
        if not ready:
            return _Json({"state": "converting", "h264": None}, 202)
        return _Json({"state": "ready", "h264": f"/api/events/{event.id}/h264"})

    def crop(self, request: Request) -> Response:
        rows = self._index.query("SELECT crop FROM plates WHERE id = ?", (_id(request),))
        path = self._index.folder / rows[0]["crop"] if rows and rows[0]["crop"] else None
        return _Snapshot(self._file(path), media_type="image/jpeg")

    async def correct(self, request: Request) -> Response:
        try:
            text = msgspec.json.decode(await _body(request, _MAX_JSON_BYTES), type=_Correction).text
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise QueryError('expected JSON such as {"text": "AB12CDE"}') from None
        event_id = await run_in_threadpool(correct_plate, self._index, _id(request), text)
        return await run_in_threadpool(self._edited, event_id)

    def remove(self, request: Request) -> Response:
        return self._edited(remove_plate(self._index, _id(request)))

    async def read(self, request: Request) -> Response:
        async with self._photo_turns:
            content = await _body(request, MAX_PHOTO_BYTES)
            return _Json(await run_in_threadpool(self._read, request, content))

    def _status(self) -> dict[str, Any]:
        return asdict(store_status(self._index)) | {
            "now": datetime.now().astimezone(),
            "max_photo_bytes": MAX_PHOTO_BYTES,
        }

    def _page(self, filters: Filters, hits: list[Hit], limit: int) -> dict[str, Any]:
        """A hit beyond the `limit` shows that there is a next page."""
        events = load_events(self._index, [hit.id for hit in hits[:limit]], filters.patterns)
        return {
            "events": [self._record(event) for event in events],
            "next": "_".join(map(str, hits[limit - 1][:3])) if len(hits) > limit else None,
        }

    def _edited(self, event_id: int | None) -> Response:
        if event_id is None:
            raise HTTPException(404, "no such plate")
        return _Json(self._record(self._event(event_id), with_copy=True))

    def _read(self, request: Request, content: bytes) -> dict[str, Any]:
        # The reader takes a second to load, which a page without photos should not wait for.
        from vision.web.photos import PHOTO_NAME, read_photo

        region = request.query_params.get("region") or self._region
        try:
            return read_photo(content, region, with_preview=_flag(request, "preview"))
        except KvisionError as error:
            raise HTTPException(400, str(error).removeprefix(f"{PHOTO_NAME}: ")) from None

    def _event(self, event_id: int) -> StoredEvent:
        for event in load_events(self._index, [event_id]):
            return event
        raise HTTPException(404, "no such event; it may have been deleted")

    def _file(self, path: Path | None) -> Path:
        if not (file := file_inside(self._index.folder, path)):
            raise HTTPException(404, "the store has no such file")
        return file

    def _record(self, event: StoredEvent, *, with_copy: bool = False) -> dict[str, Any]:
        """The record that `kvision search` prints, with addresses in place of paths."""
        record, address = event.record(), f"/api/events/{event.id}"
        for key in ("clip", "thumbnail"):
            record[key] = record[key] and f"{address}/{key}"
        for plate in record["plates"]:
            plate["crop"] = plate["crop"] and f"/api/plates/{plate['id']}/crop"
        if with_copy:
            record["h264"] = self._conversions.finished_copy(event.id) and f"{address}/h264"
        return record


class _Correction(msgspec.Struct):
    text: str


class _Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


class _Snapshot(FileResponse):
    """A file up to its announced length. A clip that is being recorded grows while it is sent."""

    chunk_size = 512 * 1024

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        left = 0

        async def send_no_more(message: Message) -> None:
            nonlocal left
            if message["type"] == "http.response.start":
                left = int(dict(message["headers"])[b"content-length"])
            elif "body" in message:
                message["body"] = message["body"][:left]
                left -= len(message["body"])
            await send(message)

        await super().__call__(scope, receive, send_no_more)


def _video(request: Request, event: StoredEvent, file: Path) -> Response:
    return _Snapshot(
        file,
        media_type="video/mp4",
        filename=clip_name(event),
        content_disposition_type="attachment" if _flag(request, "download") else "inline",
    )


def _filters(request: Request) -> Filters:
    # An empty field of a form is no filter.
    typed = {name: request.query_params.get(name, "") for name in _FILTERS}
    return Filters.typed(**{name: text for name, text in typed.items() if text.strip()})


def _flag(request: Request, name: str) -> bool:
    return request.query_params.get(name) in ("1", "true")


def _whole_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < len(str(_MAX_ID)) else None


def _id(request: Request) -> int:
    if (number := _whole_number(request.path_params["id"])) is None:
        raise HTTPException(404, "an id is a whole number")
    return number


def _position(request: Request) -> Position | None:
    if not (cursor := request.query_params.get("after")):
        return None
    try:
        rank, start_time, event_id = cursor.split("_")
        position = int(rank), float(start_time), int(event_id)
    except ValueError:
        position = -1, 0.0, 0
    if position[0] < 0 or not 0 <= position[2] <= _MAX_ID:
        raise QueryError("after must be the `next` of an earlier answer")
    return position


async def _body(request: Request, max_bytes: int) -> bytes:
    limit = f"{max_bytes // 10**6} MB" if max_bytes >= 10**6 else f"{max_bytes} bytes"
    too_large = HTTPException(413, f"larger than {limit}, the limit")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    with anyio.move_on_after(_UPLOAD_TIMEOUT_S):
        async for chunk in request.stream():
            body += chunk
            if len(body) > max_bytes:
                raise too_large
        return bytes(body)
    raise HTTPException(408, "the upload took too long")
