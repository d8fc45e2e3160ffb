"""The `kvision` command."""

import logging
import pkgutil
import warnings
from importlib import import_module
from typing import Any

import click

from vision.cli import commands
from vision.errors import KvisionError, cause_of


class _Commands(click.Group):
    """Finds each command in the module of its name, and prints users' errors as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{commands.__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KvisionError as error:
            click.echo(f"kvision: {error}", err=True)
            ctx.exit(1)
        except BrokenPipeError:
            raise  # Click ends quietly
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            click.echo(f"kvision: {place}{cause_of(error)}", err=True)
            ctx.exit(1)


@click.group(
    "kvision",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="kvision")
def main() -> None:
    """Turn camera footage into a small, searchable record of events and licence plates."""
    logging.basicConfig(format="kvision: %(message)s")
    # Pillow warns of sizes that we refuse ourselves, and of flaws in metadata that we never use.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    for package in ("vision", "clustering"):
        logging.getLogger(package).setLevel(logging.INFO)
