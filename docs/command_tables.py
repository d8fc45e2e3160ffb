"""Rewrite the commands' part of reference.md from their `--help`: python docs/command_tables.py"""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from vision.cli import main

REFERENCE = Path(__file__).with_name("reference.md")
_GENERATED = re.compile(r"(?s)(?<=<!-- Written by command_tables.py -->\n).*(?=<!-- End -->)")


def _sections(context: click.Context) -> Iterator[str]:
    command = context.command
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if child := command.get_command(context, name):
                yield from _sections(click.Context(child, context, name))
        return
    yield f"\n### {context.command_path.removeprefix('kvision ')}\n"
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"`{usage}`\n\n{command.get_short_help_str(200)}\n\n| Option | Meaning |\n|---|---|"
    for option in command.params:
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            names, meaning = (" ".join(text.split()).replace("|", r"\|") for text in record)
            yield f"| `{names}` | {meaning.replace('*', '`*`')} |"


def current_reference() -> str:
    tables = "\n".join(_sections(click.Context(main, None, "kvision", show_default=True)))
    return _GENERATED.sub(lambda _: f"{tables}\n\n", REFERENCE.read_text("utf-8"))


if __name__ == "__main__":
    REFERENCE.write_text(current_reference(), "utf-8")
