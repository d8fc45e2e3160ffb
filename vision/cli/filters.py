"""The options that choose events, which `search` and `delete` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from vision.records import EventKind

Command = TypeVar("Command", bound=Callable[..., Any])

store_option = click.option(
    "--store", required=True, type=click.Path(path_type=Path), help="The store's folder."
)

_FILTERS = (
    click.option(
        "--kind",
        type=click.Choice(get_args(EventKind), case_sensitive=False),
        help="Only events of this kind.",
    ),
    click.option("--camera", metavar="NAME", help="Only events of this camera."),
    click.option(
        "--since",
        metavar="TIME",
        help="From this time: 2027-01-04, '2027-01-04 08:30', 22:00, yesterday, 2h.",
    ),
    click.option("--until", metavar="TIME", help="Up to this time. A day is included whole."),
)


def filter_options(command: Command) -> Command:
    for option in reversed(_FILTERS):
        command = option(command)
    return command


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
