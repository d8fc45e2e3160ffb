"""Run the trained networks."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import onnxruntime

from vision.batch import check_readable
from vision.errors import InputError


def shipped_models() -> Path:
    return Path(str(files("vision.models") / "plates"))


class Network:
    """One ONNX model on one thread: these are too small to gain from more."""

    def __init__(self, path: Path) -> None:
        check_readable(path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # A remembered plan for every picture size would grow without end.
        options.enable_mem_pattern = False
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(path, "not an ONNX model") from error
        self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {self._input: batch})


def softmax(logits: np.ndarray) -> np.ndarray:
    shares = np.exp(logits - logits.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
