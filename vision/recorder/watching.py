"""Watch several cameras into one store, keep it within its limits, and send alerts."""

import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from os import PathLike
from typing import Any, Self

from vision.errors import InputError
from vision.media.sources import parse_source
from vision.recorder.alerts import Alerts
from vision.recorder.camera import Camera, LiveCamera
from vision.recorder.config import AlertsConfig, Config, ConfigError, password_of
from vision.recorder.notices import Notice
from vision.recorder.scout import warm_up
from vision.store.index import StoreError
from vision.store.retention import enforce_limits
from vision.store.writing import Store

logger = logging.getLogger(__name__)

_MAX_UNREAD_NOTICES = 10_000
_POLL_S = 0.1
_HOUSEKEEPING_INTERVAL_S = 2.0
# An open clip cannot be deleted, so together they may take only a part of a size limit.
_OPEN_CLIPS_SHARE = 0.25


def choose_cameras(
    sources: Sequence[str], config: Config, **options: Any
) -> list[Camera | InputError]:
    """Return a camera for each source, which may be a name from `config`; with none, all of those.

    `options` override the configuration's settings.
    """
    chosen: list[Camera | InputError] = []
    names = Counter(config.cameras.keys())
    for text in dict.fromkeys(sources or config.cameras):
        if text in config.cameras:
            chosen.append(_configured_camera(text, config, options))
            continue
        try:
            source = parse_source(text)
        except InputError as error:
            chosen.append(error)
            continue
        names[source.name] += 1
        name = source.name if names[source.name] == 1 else f"{source.name}-{names[source.name]}"
        chosen.append(Camera(name, source, config.settings(None, **options)))
    return chosen


def _configured_camera(name: str, config: Config, options: dict[str, Any]) -> Camera:
    table, key = config.cameras[name], f"cameras.{name}"
    if table.source is None:
        raise ConfigError(f"{key}.source: missing")
    try:
        source = parse_source(
            table.source,
            user=table.user,
            password=password_of(table, key),
            transport=table.transport,
        )
    except InputError as error:
        raise ConfigError(f"{key}.source: {error.cause}") from None
    return Camera(name, source, config.settings(name, **options))


class Watcher:
    """Records while its `with` block lasts. Iterate over it for the notices, until it has stopped.

    >>> with Watcher(cameras, "store", max_bytes=500 * 10**9) as watcher:  # doctest: +SKIP
    ...     for notice in watcher:
    ...         print(notice.camera, notice.event.kind, notice.state)
    """

    def __init__(
        self,
        cameras: Sequence[Camera],
        store: str | PathLike[str],
        *,
        max_bytes: int | None = None,
        max_age_s: float | None = None,
        alerts: AlertsConfig | None = None,
    ) -> None:
        self._cameras = cameras
        self._folder = store
        self._max_bytes = max_bytes
        self._max_age_s = max_age_s
        self._alerts = Alerts(alerts or AlertsConfig(), [camera.name for camera in cameras])
        self._notices: queue.Queue[Notice] = queue.Queue(_MAX_UNREAD_NOTICES)
        self._live: list[LiveCamera] = []
        self._stop_requested = False

    @property
    def failed(self) -> bool:
        """Whether a source that is a file could not be read."""
        return any(camera.failed for camera in self._live)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            store = stack.enter_context(Store(self._folder))
            for settings in {camera.settings for camera in self._cameras}:
                warm_up(settings)
            stack.enter_context(closing(self._alerts)).start()
            finished = threading.Event()
            housekeeper = threading.Thread(target=self._keep_house, args=(store, finished))
            housekeeper.start()
            stack.callback(housekeeper.join)
            stack.callback(finished.set)
            stack.callback(self._finish_cameras)
            for camera in self._cameras:
                self._live.append(LiveCamera(self._limited(camera), store, self._tell))
                self._live[-1].start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __iter__(self) -> Iterator[Notice]:
        while any(camera.is_running for camera in self._live) or not self._notices.empty():
            for camera in self._live if self._stop_requested else ():
                camera.stop()
            with suppress(queue.Empty):
                yield self._notices.get(timeout=_POLL_S)

    def stop(self) -> None:
        """Finish the open clips, and end the iteration. A signal handler may call this."""
        self._stop_requested = True

    def _finish_cameras(self) -> None:
        for camera in self._live:
            camera.stop()
        while any(camera.is_running for camera in self._live):
            time.sleep(_POLL_S)

    def _limited(self, camera: Camera) -> Camera:
        if self._max_bytes is None:
            return camera
        share = int(_OPEN_CLIPS_SHARE * self._max_bytes / len(self._cameras))
        limit = min(camera.settings.max_clip_bytes, share)
        return replace(camera, settings=replace(camera.settings, max_clip_bytes=limit))

    def _tell(self, notice: Notice) -> None:
        self._alerts.send(notice)
        with suppress(queue.Full):  # nobody is reading them; the store has the events
            self._notices.put_nowait(notice)

    def _keep_house(self, store: Store, finished: threading.Event) -> None:
        complaint, is_last = None, False
        while not is_last:
            is_last = finished.wait(_HOUSEKEEPING_INTERVAL_S)
            try:
                enforce_limits(store, max_bytes=self._max_bytes, max_age_s=self._max_age_s)
                store.space.has_room()  # which warns of a full disk before an event meets it
            except StoreError as error:
                if complaint != (complaint := str(error)):
                    logger.warning("cannot keep to the limits: %s", error)
