"""`kvision serve`: the review page."""

from contextlib import suppress
from pathlib import Path

import click

from vision.cli.filters import store_option
from vision.cli.output import print_text


@click.command("serve")
@store_option
@click.option("--host", default="127.0.0.1", help="Any address but loopback needs a token.")
@click.option("--port", default=8420, type=click.IntRange(0, 65535), help="0 picks a free one.")
@click.option(
    "--token",
    envvar="KVISION_TOKEN",
    show_envvar=True,
    help="Visitors must give this. If one is needed and none is set, one is made up and printed.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A further name that leads here, as through a proxy. Needs a token.",
)
@click.option("--region", default="auto", help="The plates' region or country in dropped photos.")
def command(
    store: Path,
    host: str,
    port: int,
    token: str | None,
    allowed_hosts: tuple[str, ...],
    region: str,
) -> None:
    """Review a store in the browser, also while it is being recorded."""
    from vision.web import Server

    with Server(
        store, host=host, port=port, token=token, allowed_hosts=allowed_hosts, region=region
    ) as server:
        click.echo(f"kvision: serving {store}; Ctrl-C stops", err=True)
        print_text(server.link)
        with suppress(KeyboardInterrupt):
            server.run()
