"""The one training loop, and the way between its networks and ONNX files."""

import logging
import math
import time
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from vision.plates.training.canvas import Face
from vision.plates.training.lessons import Lesson

log = logging.getLogger(__name__)

BATCH = 64
_REPLAYED_SHOTS = 12_000
_STEPS_PER_CHECKPOINT = 500
_MUON_RATE, _ADAM_RATE = 0.012, 0.003


class _Replay:
    """Recent shots, drawn more often the worse they went.

    The cap keeps illegible and mislabelled ones from taking over.
    """

    def __init__(self, lesson: Lesson, seed: int) -> None:
        self._lesson, self._rng = lesson, np.random.default_rng(seed)
        self._shots: dict[int, Face] = {}
        self._losses = np.zeros(_REPLAYED_SHOTS)
        self._made = 0

    def batch(self) -> tuple[np.ndarray, list[torch.Tensor]]:
        count = self._lesson.fresh_per_step if self._made > 20 * BATCH else BATCH
        fresh = (self._made + np.arange(count)) % _REPLAYED_SHOTS
        self._shots.update((slot, self._lesson.shot()) for slot in fresh.tolist())
        self._made += count
        losses = self._losses[: len(self._shots)]
        odds = np.cumsum((losses / (losses.mean() + 1e-9)).clip(0.35, 3))
        replayed = np.searchsorted(odds, self._rng.uniform(0, odds[-1], BATCH - count))
        slots = np.concatenate([fresh, replayed])
        examples = [self._lesson.example(self._shots[slot]) for slot in slots.tolist()]
        columns = [torch.from_numpy(np.array(column)) for column in zip(*examples, strict=True)]
        return slots, [
            column.float() if column.is_floating_point() else column for column in columns
        ]

    def record(self, slots: np.ndarray, losses: torch.Tensor) -> None:
        self._losses[slots] = losses.detach().numpy()


def fit(
    network: nn.Module, lesson: Lesson, *, steps: int, seed: int, checkpoint: Path, rate: float = 1
) -> None:
    """Train in place, going on from `checkpoint` if an earlier run left one."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    hidden = [m.weight for m in network.modules() if isinstance(m, nn.Conv2d) and m.bias is None][
        1:
    ]
    others = [p for p in network.parameters() if not any(p is weight for weight in hidden)]
    # Muon takes matrices only; these are views of the kernels, so its steps land in them.
    matrices = [_as_matrix(weight.data) for weight in hidden]
    muon = torch.optim.Muon(matrices, _MUON_RATE, weight_decay=0.012, momentum=0.92, ns_steps=4)
    adam = torch.optim.AdamW(others, _ADAM_RATE, (0.9, 0.99), weight_decay=0.01, fused=True)
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {
        "net": network,
        "muon": muon,
        "adam": adam,
    }
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        first = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    lesson.rng.seed(f"{lesson.name}{seed}/{first}")
    replay, recent, started = _Replay(lesson, seed + first), [], time.monotonic()
    # Without hardware for it, bfloat16 is far slower than float32.
    half = any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))
    for step in range(first, steps):
        schedule = rate * min((step + 1) / min(200, steps), 1, 0.01 + (1 - step / steps) / 0.7)
        muon.param_groups[0]["lr"] = _MUON_RATE * schedule
        adam.param_groups[0]["lr"] = _ADAM_RATE * schedule
        slots, (inputs, *targets) = replay.batch()
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            outputs = network(inputs)
        losses = lesson.losses(outputs, *targets)
        network.zero_grad()
        losses.mean().backward()
        for matrix, weight in zip(matrices, hidden, strict=True):
            assert weight.grad is not None
            matrix.grad = _as_matrix(weight.grad)
        muon.step()
        adam.step()
        replay.record(slots, losses)
        recent.append(losses[: lesson.fresh_per_step].mean().item())
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save({"step": step + 1} | {n: p.state_dict() for n, p in parts.items()}, partial)
            partial.replace(checkpoint)
            left = (time.monotonic() - started) / (step + 1 - first) * (steps - step - 1)
            message = "%s: step %d of %d, loss %.3f, %d min left"
            log.info(message, lesson.name, step + 1, steps, np.mean(recent), math.ceil(left / 60))
            recent.clear()


def _as_matrix(kernel: torch.Tensor) -> torch.Tensor:
    return kernel.permute(0, 2, 3, 1).reshape(len(kernel), -1)


def export(
    network: nn.Module, example: torch.Tensor, path: Path, free_axes: tuple[int, ...]
) -> None:
    """Write ONNX with the weights unfused and under their own names, for `restore`."""
    network.eval()
    outputs = [f"output{index}" for index in range(len(network(example)))]
    with warnings.catch_warnings(action="ignore"):
        # The newer exporter needs another package and writes source paths into the file.
        torch.onnx.export(
            network,
            (example,),
            path,
            dynamo=False,
            do_constant_folding=False,
            opset_version=18,
            input_names=["input"],
            output_names=outputs,
            dynamic_axes={"input": list(free_axes)},
        )


def restore(network: nn.Module, path: Path) -> None:
    weights = {
        w.name: torch.tensor(numpy_helper.to_array(w)) for w in onnx.load(path).graph.initializer
    }
    counters = {n: value for n, value in network.state_dict().items() if n.endswith("_tracked")}
    network.load_state_dict(weights | counters)
