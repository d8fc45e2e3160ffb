"""The options that `tag` and `watch` share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from vision.cli.startup import quick_start, wrong_usage

if TYPE_CHECKING:
    from vision.recorder.config import Config

Command = TypeVar("Command", bound=Callable[..., Any])

_PATH = click.Path(path_type=Path)
_OPTIONS = (
    click.option("--store", type=_PATH, metavar="DIR", help="Keep clips and their index here."),
    click.option("--config", type=_PATH, metavar="FILE", help="A TOML file of cameras and alerts."),
    click.option("--config-encoding", default="utf-8", metavar="NAME", help="Such as gb18030."),
    click.option("--region", help="The plates to expect: auto, cn, eu, us, br or a country code."),
    click.option("--no-plates", is_flag=True, help="Find events only."),
    click.option("--plate-formats", type=_PATH, metavar="FILE", help="Further formats, in TOML."),
    click.option("--plate-models", type=_PATH, metavar="DIR", help="From `kvision train plates`."),
    click.option("--prototypes", type=_PATH, help="From `kvision train events`."),
)


def recording_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def configure(
    config: Path | None, config_encoding: str, no_plates: bool, **options: Any
) -> tuple["Config", dict[str, Any]]:
    """Return the checked configuration, and the settings by which the options override it."""
    options["plates"] = False if no_plates else None
    with quick_start(), wrong_usage():
        from vision.recorder.analyser import check_settings
        from vision.recorder.config import load_config

        loaded = load_config(config, config_encoding)
        check_settings(settings := loaded.settings(None, **options))
        if settings.plates:
            import vision.plates.reader  # noqa: F401 (quicker in here than at the first car)
    return loaded, options


def duration_text(seconds: float) -> str:
    """Format as 1:02:03.4, or 2:03.4 under an hour."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"
