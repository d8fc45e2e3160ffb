"""Put the page, the API and their guard together."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from vision.store.index import Index, StoreError
from vision.store.matching import QueryError
from vision.web.api import Api
from vision.web.conversions import Conversions
from vision.web.guard import Access, Guard, error_response
from vision.web.pages import STATIC, review_page, static_address

_STATUS_OF = {QueryError: 400, ClientDisconnect: 400, StoreError: 503}


def create_app(index: Index, access: Access, *, region: str = "auto") -> Starlette:
    """Return the ASGI application for a store. `region` is for the plates of uploaded photos."""
    # Windows' registry may call scripts plain text, and browsers then refuse to run them.
    mimetypes.add_type("text/javascript", ".js")
    conversions = Conversions(index)
    api = Api(index, conversions, region)

    async def page(request: Request) -> Response:
        return review_page(lambda: api.first_answers(request))

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        with closing(conversions):
            yield

    return Starlette(
        routes=[
            Route("/", page),
            Mount("/api", routes=api.routes()),
            Mount(static_address(), StaticFiles(directory=STATIC)),
        ],
        middleware=[Middleware(Guard, access)],
        exception_handlers=dict.fromkeys((HTTPException, *_STATUS_OF), _explain),
        lifespan=lifespan,
    )


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail)
    return error_response(_STATUS_OF[type(error)], str(error))
