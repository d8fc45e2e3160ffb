"""Rebuild the shipped network: python -m vision.segmentation.training DATA --out DIR"""

from pathlib import Path

import click

from vision.batch import output_folder
from vision.errors import KvisionError
from vision.segmentation.training import fit_model, read_labelled, study


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
def main(data: Path, out: Path) -> None:
    """DATA holds pictures, each with a NAME.truth.npz of `segments`: people by rows by columns."""
    try:
        examples = [example for picture in read_labelled(data) for example in study(picture)]
        fit_model(examples).save(output_folder(out))
    except KvisionError as error:
        raise click.ClickException(str(error)) from None


main()
