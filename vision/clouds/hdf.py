"""An HDF4 file of the MODIS family: its arrays, and the text of its metadata."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pyhdf.error import HDF4Error
from pyhdf.SD import SD

from vision.clouds.scene import check_size, native_name
from vision.errors import InputError


class HdfFile:
    def __init__(self, path: Path, handle: Any) -> None:
        self.path, self._handle = path, handle
        self.names = handle.datasets().keys()
        self._selected: dict[str, Any] = {}

    def attributes(self, name: str) -> dict[str, Any]:
        return self._dataset(name).attributes()

    def read(self, name: str, plane: int | None = None) -> np.ndarray:
        """Return a 2-D array, or one plane of a 3-D one. Ask for planes in rising order."""
        dataset = self._dataset(name)
        _, rank, shape, _, _ = dataset.info()
        if rank != (2 if plane is None else 3):
            raise InputError(self.path, f"{name} has the unexpected shape {shape}")
        check_size(shape[-2:], self.path)
        # Only slices: pyhdf returns a wrong value for a single unsigned element.
        return dataset[:] if plane is None else dataset[plane, :, :]

    def degrees(self, name: str) -> np.ndarray:
        """An angle, stored in hundredths, with NaN for fill."""
        counts = self.read(name)
        return np.where(counts < -18_000, np.nan, counts * np.float32(0.01))

    def text(self, *names: str) -> str:
        """The first of these global attributes that exists."""
        for name in names:
            try:
                attribute = self._handle.attr(name)
                attribute.index()
                return str(attribute.get())
            except HDF4Error:
                continue
        return ""

    def short_name(self) -> str | None:
        """The product, such as MOD021KM. Subsetting tools rename the attribute that holds it."""
        core = self.text("CoreMetadata.0", "OldCoreMetadata.0")
        match = re.search(r'OBJECT\s*=\s*SHORTNAME\s.*?VALUE\s*=\s*"(\w+)"', core, re.DOTALL)
        return match[1] if match else None

    def close(self) -> None:
        for dataset in self._selected.values():
            dataset.endaccess()

    def _dataset(self, name: str) -> Any:
        """Arrays stay selected, or a compressed one is inflated from its start for every plane."""
        if name not in self.names:
            raise InputError(self.path, f"lacks the array {name}")
        if name not in self._selected:
            self._selected[name] = self._handle.select(name)
        return self._selected[name]


@contextmanager
def open_hdf(path: Path) -> Iterator[HdfFile]:
    try:
        handle = SD(native_name(path))
        try:
            with closing(HdfFile(path, handle)) as file:
                yield file
        finally:
            handle.end()
    except KeyError as error:
        raise InputError(path, f"lacks the attribute {error}") from None
    # pyhdf's own texts mislead, and it raises ValueError when data cannot be read.
    except (HDF4Error, ValueError, IndexError):
        raise InputError(path, "damaged or incomplete HDF4 file") from None
