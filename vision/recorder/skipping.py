"""Go faster than the decoder, by leaving groups of pictures in which nothing happens undecoded.

Only recordings are read this way: what is missed on a live camera is lost for good.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from vision.media.frames import Frame, KeyframeDecoder, Sampler
from vision.media.packets import Packet
from vision.records import Picture

_MAX_GROUP_S = 2.6
_MIN_GROUP_PACKETS = 5
# Above this share of their keyframe, packets are mostly noise or padding, and could hide a walker.
_TINY_SHARE = 0.04
# Sizes are compared in parts of a group, so that a short event is not diluted by the rest.
_PARTS = 4
_SIZE_TOLERANCE = 0.12
_SIZE_TOLERANCE_BYTES = 8
_CELL = 4
_KEYFRAME_TOLERANCE = 4.0  # grey levels, in a cell of the small picture
_REMEMBERED_GROUPS = 12
_MAX_SKIPPED_IN_A_ROW = 30


@dataclass(frozen=True, slots=True)
class _Keyframe:
    packet: Packet
    frame: Frame
    grey: np.ndarray


class QuietSkipper:
    """Samples like the `Sampler` that it wraps, but gives only the keyframe of a quiet group.

    A group is skipped if the scene was quiet before it, the keyframes at its ends agree, and its
    packets are tiny and the size of those in a group that was decoded and found quiet.
    `quiet_since(time)` tells whether every frame handed out since that time was quiet, so the
    caller must look at each frame before it asks for the next.
    """

    def __init__(
        self,
        sampler: Sampler,
        small: Callable[[Frame], Picture],
        quiet_since: Callable[[float], bool],
    ) -> None:
        self.skipped_s = 0.0
        self._sampler = sampler
        self._small = small
        self._quiet_since = quiet_since
        self._decode = KeyframeDecoder()
        self._group: list[Packet] = []
        self._latest: _Keyframe | None = None
        self._quiet_sizes: deque[np.ndarray] = deque(maxlen=_REMEMBERED_GROUPS)
        self._quiet_changes: deque[np.ndarray] = deque(maxlen=_REMEMBERED_GROUPS)
        self._may_skip = 0

    def feed(self, packet: Packet) -> Iterator[Frame]:
        if packet.keyframe:
            yield from self._close_group(packet)
            self._group = [packet]
        elif self._group and packet.time - self._group[0].time <= _MAX_GROUP_S:
            self._group.append(packet)
        else:
            self._may_skip = 0
            yield from self._sample([*self._group, packet])

    def drain(self) -> Iterator[Frame]:
        yield from self._sample(self._group)
        yield from self._sampler.drain()

    def _sample(self, packets: list[Packet]) -> Iterator[Frame]:
        self._group = []
        for packet in packets:
            yield from self._sampler.feed(packet)

    def _close_group(self, following: Packet) -> Iterator[Frame]:
        group = self._group
        sizes = _tiny_sizes(group, following)
        if sizes is None:
            self._may_skip = 0
            yield from self._sample(group)
            return
        start = group[0].time
        ends = None
        if self._may_skip and self._quiet_since(start) and self._is_familiar(sizes):
            ends = self._compare(group[0], following)
            if ends and (ends[1] <= self._tolerated_change()).all():
                self._may_skip -= 1
                self.skipped_s += following.time - start
                yield ends[0]
                return
        self._may_skip = 0
        yield from self._sample(group)
        # Emptying the decoder makes the next decision the same for any number of threads.
        yield from self._sampler.drain()
        if self._quiet_since(start) and (ends := ends or self._compare(group[0], following)):
            if self._quiet_changes and self._quiet_changes[0].shape != ends[1].shape:
                self._quiet_changes.clear()
            self._quiet_sizes.append(sizes)
            self._quiet_changes.append(ends[1])
            self._may_skip = _MAX_SKIPPED_IN_A_ROW

    def _is_familiar(self, sizes: np.ndarray) -> bool:
        quiet = np.array(self._quiet_sizes)
        alike = np.abs(sizes - quiet) <= _SIZE_TOLERANCE * quiet + _SIZE_TOLERANCE_BYTES
        return bool(alike.all(axis=1).any())

    def _tolerated_change(self) -> np.ndarray:
        """More is tolerated where quiet groups have changed before, as under a burnt-in clock."""
        seen = cv2.dilate(np.max(self._quiet_changes, axis=0), np.ones((3, 3), np.uint8))
        return np.maximum(1.5 * seen, _KEYFRAME_TOLERANCE)

    def _compare(self, first: Packet, following: Packet) -> tuple[Frame, np.ndarray] | None:
        """Return the first keyframe, and how much each cell differs in the following one."""
        before, after = self._keyframe(first), self._keyframe(following)
        if before is None or after is None:
            return None
        change = cv2.absdiff(before.grey, after.grey).astype(np.float32)
        cells = cv2.resize(change, None, fx=1 / _CELL, fy=1 / _CELL, interpolation=cv2.INTER_AREA)
        return before.frame, cells

    def _keyframe(self, packet: Packet) -> _Keyframe | None:
        if self._latest is None or self._latest.packet is not packet:
            if (frame := self._decode(packet)) is None:
                return None
            grey = cv2.cvtColor(self._small(frame), cv2.COLOR_RGB2GRAY)
            self._latest = _Keyframe(packet, frame, grey)
        return self._latest


def _tiny_sizes(group: list[Packet], following: Packet) -> np.ndarray | None:
    """The mean packet size in each part of a group, or None if the group must be decoded."""
    if len(group) < _MIN_GROUP_PACKETS:
        return None
    keyframe, *rest = group
    if not (keyframe.independent and following.independent and keyframe.track == following.track):
        return None
    sizes = np.array([len(packet.data) for packet in rest])
    if following.time - keyframe.time > _MAX_GROUP_S or (
        sizes.mean() > _TINY_SHARE * len(keyframe.data)
    ):
        return None
    return np.array([part.mean() for part in np.array_split(sizes, _PARTS)])
