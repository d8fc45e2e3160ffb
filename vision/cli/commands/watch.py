"""`kvision watch`: record the events of live cameras."""

import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vision.cli.output import print_json, print_text
from vision.cli.recording import configure, recording_options
from vision.cli.startup import wrong_usage
from vision.errors import InputError

if TYPE_CHECKING:
    from vision.recorder.watching import Watcher


@click.command("watch")
@click.argument("sources", nargs=-1)
@recording_options
@click.option("--max-size", metavar="SIZE", help="Delete the oldest events beyond this, as 500GB.")
@click.option("--max-age", metavar="AGE", help="Delete events older than this, as 30d.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines.")
def command(
    sources: tuple[str, ...],
    store: Path | None,
    max_size: str | None,
    max_age: str | None,
    as_json: bool,
    **shared: Any,
) -> None:
    """Watch cameras, keep a clip of each event, and send alerts, until Ctrl-C.

    SOURCES are rtsp:// or http:// URLs, webcam numbers, video files, or the names of cameras in
    the configuration. Without any, all of those are watched.
    """
    config, overrides = configure(**shared)

    from vision.recorder.camera import Camera
    from vision.recorder.watching import Watcher, choose_cameras
    from vision.store.limits import parse_age, parse_size

    if not (folder := store or config.store):
        raise click.UsageError("Missing option '--store'.")
    if not (sources or config.cameras):
        raise click.UsageError("Name a source, or a configuration with cameras.")
    with wrong_usage():
        chosen = choose_cameras(sources, config, **overrides)
        cameras = [camera for camera in chosen if isinstance(camera, Camera)]
        watcher = Watcher(
            cameras,
            folder,
            max_bytes=_limit(parse_size, max_size or config.max_size, "--max-size"),
            max_age_s=_limit(parse_age, max_age or config.max_age, "--max-age"),
            alerts=config.alerts,
        )
    for error in chosen:
        if isinstance(error, InputError):
            click.echo(f"kvision: {error}", err=True)
            if as_json:
                print_json({"source": error.source, "error": error.cause})
    if cameras:
        _stop_on_signals(watcher)
        known = config.alerts.known
        with watcher:
            for notice in watcher:
                record = notice.record(known)
                print_json(record) if as_json else print_text(_line(record))
    raise click.exceptions.Exit(int(watcher.failed or len(cameras) < len(chosen)))


def _limit(parse: Callable[[str], Any], text: str | None, option: str) -> Any:
    try:
        return None if text is None else parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=option) from None


def _stop_on_signals(watcher: "Watcher") -> None:
    def stop(number: int, frame: object) -> None:
        watcher.stop()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)


def _line(record: dict[str, Any]) -> str:
    plate = record["plate"]
    when = (record["end"] or (plate or record)["start"])[:19].replace("T", " ")
    if plate:
        known = plate["known"]
        news = f"plate {plate['text']}" + (
            f" ({known['label'] or known['plate']})" if known else ""
        )
    elif record["state"] == "start":
        news = record["kind"]
    else:
        news = f"{record['kind']} ended  {record['clip'] or ''}".rstrip()
    return f"{when}  {record['camera']}  {news}"
