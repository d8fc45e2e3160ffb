"""Run the trained networks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import numpy as np

from vision.batch import check_readable
from vision.errors import InputError


def shipped_models() -> Path:
    return Path(str(files("vision.models") / "plates"))


@contextmanager
def loading(path: Path) -> Iterator[None]:
    """Name a model file that is missing or damaged."""
    check_readable(path)
    try:
        yield
    except Exception as error:  # the errors of onnxruntime, zipfile and json share no other base
        raise InputError(path, "not a model that `kvision train plates` wrote") from error


class Network:
    """One ONNX model on one thread: these are too small to gain from more."""

    def __init__(self, path: Path) -> None:
        # Unless told before it loads, onnxruntime keeps a device id and reports to its maker.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # A remembered plan for every picture size would grow without end.
        options.enable_mem_pattern = False
        with loading(path):
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {self._input: batch})


def softmax(logits: np.ndarray) -> np.ndarray:
    shares = np.exp(logits - logits.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
