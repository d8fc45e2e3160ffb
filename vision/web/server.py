"""Listen on an address, with the access rules that it calls for."""

import os
import secrets
import socket
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from os import PathLike
from typing import Self
from urllib.parse import urlencode

import uvicorn

from vision.errors import KvisionError
from vision.store.index import Index
from vision.web.app import create_app
from vision.web.guard import Access, is_loopback


class Server:
    """The review page of a store. It listens at once, and answers after `run` or `start`.

    Beyond loopback, or with `allowed_hosts` (the names that a proxy passes on), it needs a
    token, and makes one up if none is given. Port 0 picks a free one.
    """

    def __init__(
        self,
        store: str | PathLike[str],
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        token: str | None = None,
        allowed_hosts: Iterable[str] = (),
        region: str = "auto",
    ) -> None:
        if token is not None and not (token and token.isascii() and token.isprintable()):
            raise KvisionError("the token must be one or more printable ASCII characters")
        if region != "auto":
            from vision.plates.formats import select_regions

            select_regions(region)  # a mistake should show now, not with the first photo
        with ExitStack() as resources:
            index = resources.enter_context(Index(store))
            self._socket = resources.enter_context(_listen(host, port))
            self._resources = resources.pop_all()
        address, port = self._socket.getsockname()[:2]
        names = {name.lower() for name in allowed_hosts}
        machine = socket.gethostname().lower()
        self.made_token = None
        """The token, if the server made it up."""
        if token is None and (names or not is_loopback(address)):
            token = self.made_token = secrets.token_urlsafe(18)
        if not is_loopback(address):
            names |= {machine, f"{machine}.local"}
        shown = machine if address in ("0.0.0.0", "::") else host.lower()
        self.url = f"http://[{shown}]:{port}/" if ":" in shown else f"http://{shown}:{port}/"
        self._server = _PromptServer(
            uvicorn.Config(
                create_app(index, Access(token, names | {shown}), region=region),
                log_config=None,
                log_level="error",
                access_log=False,  # addresses hold plates, and once the token
                server_header=False,
                ws="none",
            )
        )

    @property
    def link(self) -> str:
        """The page's address, with the token unless the user knows it already."""
        return (
            f"{self.url}?{urlencode({'token': self.made_token})}" if self.made_token else self.url
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def run(self) -> None:
        """Answer requests until Ctrl-C or SIGTERM."""
        self._server.run([self._socket])

    def start(self) -> None:
        """Answer requests in the background, until the end of the `with` block."""
        thread = threading.Thread(target=self.run, name="review page")
        thread.start()
        self._resources.callback(thread.join)
        self._resources.callback(setattr, self._server, "should_exit", True)


class _PromptServer(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # A paused video keeps its request open for ever, and uvicorn would wait for it.
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (socket.getaddrinfo(host, port, family)[0][4][0], port), family=family
        )
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number).lower() if number > 0 else "no such address"
        raise KvisionError(f"cannot listen on {host} port {port}: {cause}") from None
    # asyncio sets this only on sockets that it makes; without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
