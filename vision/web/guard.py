"""Decide who may use the server: no other web site, and nobody without the token if it has one."""

import hashlib
import hmac
import ipaddress
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vision.web.pages import locked_page

_COOKIE_LIFE_S = 30 * 86_400
_FOR_GOOD = "max-age=31536000, immutable"
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True, slots=True)
class Access:
    """Without a token, the server answers only to the names of loopback."""

    token: str | None = None
    hosts: Collection[str] = ()
    """Further names that lead to this server, in lower case."""

    def knows_host(self, name: str) -> bool:
        """A site can point its own name at us, but cannot own an address."""
        if is_loopback(name) or name in self.hosts:
            return True
        return self.token is not None and _address(name) is not None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def error_response(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


class Guard:
    """Middleware that refuses what `access` does not allow, and tells browsers to do the same."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_public = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # What is deleted from the store must not live on in a browser's cache.
                caching = {"cache-control": _FOR_GOOD if is_public else "no-store"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        request = Request(scope)
        refusal = self._refuse_foreign(request)
        if not refusal and not is_public and self._access.token is not None:
            refusal = _require_token(request, self._access.token)
        return await (refusal or self._app)(scope, receive, send_with_headers)

    def _refuse_foreign(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if "@" in host or not self._access.knows_host(name):
            return error_response(403, "unknown host name; `kvision serve --allow-host` adds one")
        origin = request.headers.get("origin", f"http://{host}").lower()
        # Browsers send no Origin for a picture or a video. A link to the page is welcome.
        embedded = (
            request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
            and request.headers.get("sec-fetch-dest") != "document"
        )
        if embedded or origin not in (f"http://{host}", f"https://{host}"):
            return error_response(403, "requests from other sites are refused")
        return None


def _require_token(request: Request, token: str) -> Response | None:
    proof = _digest(token)
    # Cookies ignore ports, so each token has its own: two stores can be open at once.
    cookie_name = f"kvision-{_digest(proof)[:8]}"
    is_page = request.scope["path"] == "/"
    if is_page and hmac.compare_digest(_digest(request.query_params.get("token", "")), proof):
        rest = urlencode([pair for pair in request.query_params.items() if pair[0] != "token"])
        response = RedirectResponse(f"./?{rest}" if rest else "./", 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(cookie_name, proof, _COOKIE_LIFE_S, secure=secure, httponly=True)
        return response
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    offered = (
        _digest(bearer) if scheme.lower() == "bearer" else request.cookies.get(cookie_name, "")
    )
    if hmac.compare_digest(offered.encode(), proof.encode()):
        return None
    if is_page:
        refusal: Response = locked_page()
    else:
        refusal = error_response(401, "this server needs its token: Authorization: Bearer TOKEN")
    refusal.headers["www-authenticate"] = "Bearer"
    return refusal


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
