"""The labelled tables and the photos that the clustering benchmarks share."""

import numpy as np
from PIL import Image

from benchmarks.common import data_folder
from vision.tables.columns import Choice, select_columns
from vision.tables.features import Features
from vision.tables.files import read_table


def features(name: str, scale: str = "none", **choice: list[str]) -> tuple[Features, np.ndarray]:
    """A table's features as `kvision cluster` makes them, and its last column."""
    table = read_table(data_folder() / "tables" / "dev" / f"{name}.csv.gz")
    columns = select_columns(table, Choice(**choice))
    return Features(columns, scale), np.array(table.cells[:, -1])


def table(name: str, scale: str = "none", **choice: list[str]) -> tuple[np.ndarray, np.ndarray]:
    found, labels = features(name, scale, **choice)
    return found.points, labels


def pixels(n_photos: int) -> np.ndarray:
    """The RGB pixels of the first BSDS500 photos, 154,401 from each."""
    paths = sorted((data_folder() / "segmentation" / "dev").glob("*.jpg"))[:n_photos]
    return np.vstack([np.asarray(Image.open(path).convert("RGB")).reshape(-1, 3) for path in paths])
