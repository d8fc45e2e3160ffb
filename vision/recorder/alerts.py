"""Send notices to a webhook and to MQTT, each from its own thread: a dead one delays nothing."""

import json
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from vision.recorder.config import AlertsConfig
from vision.recorder.notices import Notice

if TYPE_CHECKING:
    from vision.recorder.mqtt import Broker

logger = logging.getLogger(__name__)

_MAX_WAITING = 1000
# An old alert is worse than none: it may open a barrier for a car that has gone.
_STALE_S = 60.0
_FIRST_RETRY_S = 0.25
_LAST_RETRY_S = 5.0
_WEBHOOK_TIMEOUT_S = 5.0
_FAREWELL_S = 2.0


class Undelivered(Exception):
    """Says why, and never where: a webhook's address is often its secret."""

    def __init__(self, cause: str, *, try_again: bool = True) -> None:
        super().__init__(cause)
        self.try_again = try_again


class Alerts:
    def __init__(self, config: AlertsConfig, cameras: Sequence[str]) -> None:
        self._known = config.known
        self._outboxes: list[_Outbox] = []
        self._broker: Broker | None = None
        self._webhook = _Webhook(config.webhook) if config.webhook else None
        if self._webhook:
            self._outboxes.append(_Outbox("the webhook", self._webhook.deliver))
        if config.mqtt:
            from vision.recorder import mqtt

            self._broker = mqtt.Broker(config.mqtt, cameras)
            self._outboxes.append(_Outbox("the MQTT broker", self._broker.deliver))

    def start(self) -> None:
        if self._broker:
            self._broker.connect()
        for outbox in self._outboxes:
            outbox.start()

    def send(self, notice: Notice) -> None:
        record = notice.record(self._known)
        if self._broker:
            self._broker.note(record)
        for outbox in self._outboxes:
            outbox.put(record)

    def close(self) -> None:
        """Give the last alerts a moment to leave."""
        deadline = time.monotonic() + _FAREWELL_S
        for outbox in self._outboxes:
            outbox.close(deadline)
        for receiver in (self._broker, self._webhook):
            if receiver:
                receiver.close()


class _Outbox(threading.Thread):
    """Delivers records in order, trying each again until it is stale."""

    def __init__(self, name: str, deliver: Callable[[dict[str, Any]], None]) -> None:
        super().__init__(name=name, daemon=True)
        self._deliver = deliver
        self._waiting: deque[tuple[float, dict[str, Any]]] = deque(maxlen=_MAX_WAITING)
        self._wake = threading.Event()
        self._closing = self._closed = self._failing = False

    def put(self, record: dict[str, Any]) -> None:
        self._waiting.append((time.monotonic() + _STALE_S, record))
        self._wake.set()

    def close(self, deadline: float) -> None:
        self._closing = True
        self._wake.set()
        self.join(max(deadline - time.monotonic(), 0))
        self._closed = True

    def run(self) -> None:
        while not (self._closed or (self._closing and not self._waiting)):
            if self._waiting:
                self._persist(*self._waiting.popleft())
            else:
                self._wake.wait()
                self._wake.clear()

    def _persist(self, stale_at: float, record: dict[str, Any]) -> None:
        delay_s = _FIRST_RETRY_S
        while time.monotonic() < stale_at and not self._closed:
            try:
                self._deliver(record)
            except Undelivered as error:
                # The first try may only have come before the connection.
                if not self._failing and (delay_s > _FIRST_RETRY_S or not error.try_again):
                    self._failing = True
                    logger.warning("alerts do not reach %s: %s", self.name, error)
                if not error.try_again:
                    return
                time.sleep(delay_s)
                delay_s = min(2 * delay_s, _LAST_RETRY_S)
            else:
                if self._failing:
                    self._failing = False
                    logger.info("alerts reach %s again", self.name)
                return


class _Webhook:
    def __init__(self, url: str) -> None:
        import httpx

        self._url = url
        self._errors = (httpx.HTTPError, httpx.InvalidURL, RuntimeError)  # the last, once closed
        self._client = httpx.Client(
            timeout=_WEBHOOK_TIMEOUT_S, headers={"Content-Type": "application/json"}
        )

    def deliver(self, record: dict[str, Any]) -> None:
        try:
            status = self._client.post(self._url, content=json.dumps(record)).status_code
        except self._errors as error:
            raise Undelivered(type(error).__name__) from None
        if status >= 300:
            raise Undelivered(f"it answers {status}", try_again=status >= 500 or status == 429)

    def close(self) -> None:
        self._client.close()
