from pathlib import Path

import click

from vision.cli.output import print_text
from vision.errors import needs_extra

_data = click.argument("data", type=click.Path(path_type=Path))
_out = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the trained models.",
)
_seed = click.option("--seed", default=0, type=click.IntRange(0), help="For all randomness.")


@click.group("train")
def command() -> None:
    """Rebuild the shipped models, or fit them to your own data."""


@command.command()
@_data
@_out
@_seed
@click.option("--adapt", is_flag=True, help="Start from the shipped models, and train briefly.")
@click.option(
    "--effort",
    default=1.0,
    type=click.FloatRange(0, 100, min_open=True),
    help="Scales the length of training.",
)
def plates(data: Path, out: Path, seed: int, adapt: bool, effort: float) -> None:
    """Train the plate models on labelled pictures and on rendered plates.

    DATA is a folder or zip file with a labels.jsonl, or a folder of those. An interrupted run
    goes on where it stopped.
    """
    with needs_extra("train"):
        from vision.plates.training.pipeline import train_plates

    train_plates(data, out, seed=seed, adapt=adapt, effort=effort)
    print_text(f"The models are in {out}. Use them with: kvision plates --models {out}")


@command.command()
@_data
@_out
@_seed
def events(data: Path, out: Path, seed: int) -> None:
    """Fit the event prototypes to labelled clips.

    DATA is a folder of videos, each with a JSON file of the same name that lists its events.
    """
    from vision.events.training import train_events

    prototypes = train_events(data, out, seed=seed)
    print_text(f"Use the prototypes with: kvision tag --prototypes {prototypes}")
