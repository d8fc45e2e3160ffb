"""The TOML file that names cameras, limits and alerts. A mistake is reported by its key."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from vision.batch import check_readable
from vision.errors import InputError, KvisionError
from vision.recorder.analyser import check_settings
from vision.recorder.notices import Watchlist
from vision.recorder.settings import ClipSeconds, Polygon, RollSeconds, Settings
from vision.store.limits import parse_age, parse_size
from vision.store.matching import KnownPlates, QueryError

_Topic = Annotated[str, Meta(pattern=r"^[^#+\0]+$")]
_Table = TypeVar("_Table", bound=Struct)

_BACKSLASH_HINT = "put text with a backslash in 'single quotes'"
_PATH_KEYS = ("plate_formats", "plate_models", "prototypes")


class ConfigError(KvisionError):
    """The configuration has a mistake. The message never quotes a value that may be secret."""


class _Analysis(Struct, forbid_unknown_fields=True, kw_only=True):
    """Fields of `Settings`. None leaves the value of the level above."""

    plates: bool | None = None
    region: str | None = None
    plate_formats: str | None = None
    plate_models: str | None = None
    prototypes: str | None = None
    watch: tuple[Polygon, ...] | None = None
    ignore: tuple[Polygon, ...] | None = None
    pre_roll_s: RollSeconds | None = None
    post_roll_s: RollSeconds | None = None
    max_clip_s: ClipSeconds | None = None


class CameraConfig(_Analysis, kw_only=True):
    source: str | None = None
    transport: Literal["auto", "tcp", "udp"] = "auto"
    user: str | None = None
    password: str | None = None
    password_env: str | None = None


class MqttConfig(Struct, forbid_unknown_fields=True, kw_only=True):
    host: Annotated[str, Meta(pattern=r"^[\w.:-]+$")]
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    tls: bool = False
    user: str | None = None
    password: str | None = None
    password_env: str | None = None
    prefix: _Topic = "kvision"
    discovery_prefix: _Topic = "homeassistant"


class AlertsConfig(Struct, forbid_unknown_fields=True, kw_only=True):
    webhook: Annotated[str, Meta(pattern=r"^https?://\S+$")] | None = None
    mqtt: MqttConfig | None = None
    known_plates: dict[str, str] | list[str] = field(default_factory=list)
    matching: Literal["look-alike", "exact"] = "look-alike"

    @property
    def known(self) -> Watchlist:
        plates = self.known_plates
        labels = plates if isinstance(plates, dict) else dict.fromkeys(plates, "")
        return Watchlist(labels, exact=self.matching == "exact")


class Config(_Analysis, kw_only=True):
    store: str | None = None
    max_size: str | None = None
    max_age: str | None = None
    cameras: dict[str, CameraConfig] = field(default_factory=dict)
    alerts: AlertsConfig = field(default_factory=AlertsConfig)

    def settings(self, camera: str | None, **options: Any) -> Settings:
        """A camera's settings: `options` that are not None, then its own keys, then the file's."""
        levels = (self, self.cameras.get(camera or "", _Analysis()))
        given = [
            {key: getattr(level, key) for key in _Analysis.__struct_fields__} for level in levels
        ]
        chosen: dict[str, Any] = {
            key: Path(value).absolute() if key in _PATH_KEYS else value
            for level in (*given, options)
            for key, value in level.items()
            if value is not None
        }
        return Settings(**chosen)


def load_config(path: Path | None, encoding: str = "utf-8") -> Config:
    """Read and check a file. Paths in it are relative to its folder."""
    if path is None:
        return Config()
    try:
        check_readable(path)
        table = tomllib.loads(path.read_text(encoding).removeprefix("\ufeff"))
        # One by one, because msgspec leaves the names of a table's entries out of its messages.
        if isinstance(cameras := table.get("cameras", {}), dict):
            for name, camera in cameras.items():
                _convert(camera, CameraConfig, f"cameras.{name}")
        config = _convert(table, Config, "")
        _resolve(config, path.parent)
    except InputError as error:
        raise ConfigError(str(error)) from None
    except (UnicodeError, LookupError):
        hint = "save it as UTF-8, or name its encoding, as in --config-encoding gb18030"
        raise ConfigError(f"{path}: not {encoding} text; {hint}") from None
    except tomllib.TOMLDecodeError as error:
        hint = (
            f"; {_BACKSLASH_HINT}" if re.search("Unescaped|hex value|Escaped", str(error)) else ""
        )
        raise ConfigError(f"{path}: {error}{hint}") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    return config


def password_of(table: CameraConfig | MqttConfig, key: str) -> str | None:
    if table.password_env is None:
        return table.password
    if table.password_env not in os.environ:
        raise ConfigError(f"{key}.password_env: names a variable that is not set")
    return os.environ[table.password_env]


def _convert(table: object, kind: type[_Table], key: str) -> _Table:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        key += place.rstrip("`")
        if named := re.fullmatch(
            r"Object (contains unknown|missing required) field `(.*)`", problem
        ):
            key += f".{named[2]}"
            problem = "unknown key" if "unknown" in named[1] else "missing"
        problem = problem.replace(" | null", "").replace("`object`", "a table").replace("`", "")
        if "watch[" in key or "ignore[" in key:
            problem += "; give a list of polygons, each of [x, y] corners from 0 to 1"
        raise ConfigError(f"{key.lstrip('.')}: {problem[0].lower()}{problem[1:]}") from None


def _resolve(config: Config, folder: Path) -> None:
    """Anchor paths, and check what types alone cannot."""

    def anchored(path: str, key: str) -> str:
        if re.search(r"[\0-\x1f]", path):  # in double quotes, D:\new has a line break
            raise ConfigError(f"{key}: {_BACKSLASH_HINT}")
        return str(folder / Path(path).expanduser())

    if config.store:
        config.store = anchored(config.store, "store")
    for key, parse in (("max_size", parse_size), ("max_age", parse_age)):
        try:
            if (text := getattr(config, key)) is not None:
                parse(text)
        except ValueError as error:
            raise ConfigError(f"{key}: {error}") from None
    try:
        KnownPlates(config.alerts.known_plates)
    except QueryError as error:
        raise ConfigError(f"alerts.known_plates: {error}") from None
    tables = {"": config} | {f"cameras.{name}.": table for name, table in config.cameras.items()}
    for prefix, table in tables.items():
        for key in (*_PATH_KEYS, "region"):
            if (value := getattr(table, key)) is None:
                continue
            if key in _PATH_KEYS:
                setattr(table, key, value := anchored(value, prefix + key))
            # A region may be one that the further formats define.
            keys = {"plate_formats": table.plate_formats or config.plate_formats, key: value}
            try:
                check_settings(Config(**keys).settings(None))
            except KvisionError as error:
                raise ConfigError(f"{prefix}{key}: {error}") from None
    for name, camera in config.cameras.items():
        if camera.source and ":" not in camera.source and not camera.source.isdigit():
            camera.source = anchored(camera.source, f"cameras.{name}.source")
