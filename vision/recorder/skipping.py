"""Go faster than the decoder, by leaving groups of pictures in which nothing happens undecoded.

Only recordings are read this way: what is missed on a live camera is lost for good.
"""

import math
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
# Below this share, they say little but "unchanged", and the keyframes are nearly all the cost.
_EMPTY_SHARE = 0.002
_EMPTY_GROUPS_PER_CHECK = 5
_KEYFRAME_SIZE_TOLERANCE = 0.01
# Sizes are compared in parts of a group, so that a short event is not diluted by the rest.
_PARTS = 4
# In roots of the size, as for a count. A share of it would let a walker pass among large packets.
_SIZE_TOLERANCE = 2.5
_CELL = 4
_CHANGE_TOLERANCE = 4.0  # grey levels, in a cell of the small picture
_REMEMBERED_GROUPS = 12
_MAX_SKIPPED_IN_A_ROW = 30


@dataclass(frozen=True, slots=True)
class _Group:
    """A keyframe and the packets of the 2 s or so after it, on which no other group depends."""

    packets: list[Packet]
    following: Packet
    sizes: np.ndarray
    """The mean size of the packets in each part."""

    @property
    def is_tiny(self) -> bool:
        return self.sizes.mean() <= _TINY_SHARE * len(self.packets[0].data)

    @property
    def is_empty(self) -> bool:
        first, following = len(self.packets[0].data), len(self.following.data)
        steady = abs(following - first) <= _KEYFRAME_SIZE_TOLERANCE * first
        return steady and self.sizes.max() <= _EMPTY_SHARE * first


class QuietSkipper:
    """Samples like the `Sampler` that it wraps, but gives only a keyframe for a quiet stretch.

    A group is skipped if the scene was quiet before it, its packets are tiny and the size of those
    in a group that was decoded and found quiet, and the keyframes at its ends agree. Between groups
    that are all but empty, it is enough for a keyframe to agree in size.

    `quiet_since(time)` tells whether every frame handed out since that time was quiet, and
    `rough_will_do()` whether the next group may be decoded roughly. So the caller must look
    at each frame before it asks for the next.
    """

    def __init__(
        self,
        sampler: Sampler,
        small: Callable[[Frame], Picture],
        quiet_since: Callable[[float], bool],
        rough_will_do: Callable[[], bool],
    ) -> None:
        self._sampler = sampler
        self._small = small
        self._quiet_since = quiet_since
        self._rough_will_do = rough_will_do
        self._decode_keyframe = KeyframeDecoder()
        self._packets: list[Packet] = []
        self._unchecked: list[_Group] = []
        self._keyframes: dict[float, tuple[Frame, np.ndarray]] = {}
        self._quiet_sizes: deque[np.ndarray] = deque(maxlen=_REMEMBERED_GROUPS)
        self._quiet_changes: deque[np.ndarray] = deque(maxlen=_REMEMBERED_GROUPS)
        self._may_skip = 0

    def feed(self, packet: Packet) -> Iterator[Frame]:
        packets = self._packets
        if not packet.keyframe and packets and packet.time - packets[0].time <= _MAX_GROUP_S:
            packets.append(packet)
            return
        self._packets = [packet] if packet.keyframe else []
        if not packet.keyframe:
            yield from self._pass_on([*packets, packet])
        elif (group := _closed_group(packets, packet)) is None:
            yield from self._pass_on(packets)
        elif len(self._unchecked) < self._may_skip and self._looks_quiet(group):
            if not group.is_empty:
                yield from self._check()
            self._unchecked.append(group)
            if not group.is_empty or len(self._unchecked) == _EMPTY_GROUPS_PER_CHECK:
                yield from self._check()
        else:
            yield from self._check()
            yield from self._study(group)

    def drain(self) -> Iterator[Frame]:
        packets, self._packets = self._packets, []
        yield from self._pass_on(packets)
        yield from self._sampler.drain()

    def _pass_on(self, packets: list[Packet]) -> Iterator[Frame]:
        yield from self._check()
        self._may_skip = 0  # the decoder now holds frames that nobody has looked at
        self._sampler.set_rough(False)
        for packet in packets:
            yield from self._sampler.feed(packet)

    def _looks_quiet(self, group: _Group) -> bool:
        quiet = np.array(self._quiet_sizes)
        alike = np.abs(group.sizes - quiet) <= _SIZE_TOLERANCE * np.sqrt(quiet)
        return group.is_tiny and bool(alike.all(axis=1).any())

    def _check(self) -> Iterator[Frame]:
        groups, self._unchecked = self._unchecked, []
        if groups:
            yield from self._settle(groups)

    def _settle(self, groups: list[_Group]) -> Iterator[Frame]:
        """Skip groups that look quiet, together or by halves, and decode those that differ."""
        if frame := self._skip(groups):
            yield frame
        elif half := len(groups) // 2:
            yield from self._settle(groups[:half])
            yield from self._settle(groups[half:])
        else:
            yield from self._study(groups[0])

    def _skip(self, groups: list[_Group]) -> Frame | None:
        """Return the first keyframe, if it can stand for all the groups."""
        first = groups[0].packets[0]
        if not (
            self._quiet_since(first.time) and (ends := self._compare(first, groups[-1].following))
        ):
            return None
        frame, change = ends
        # More is tolerated where quiet groups have changed before, as under a burnt-in clock.
        seen = cv2.dilate(np.max(self._quiet_changes, axis=0), np.ones((3, 3), np.uint8))
        if seen.shape != change.shape or (change > np.maximum(1.5 * seen, _CHANGE_TOLERANCE)).any():
            return None
        self._may_skip -= len(groups)
        return frame

    def _study(self, group: _Group) -> Iterator[Frame]:
        """Decode a group, and remember it if it proves quiet."""
        first, keyframe = group.packets[0], None
        for frame in self._decode(group):
            keyframe = frame if math.isclose(frame.time, first.time, abs_tol=1e-4) else keyframe
            yield frame
        is_quiet = group.is_tiny and self._quiet_since(first.time)
        if is_quiet and keyframe:  # which spares decoding it again
            self._remember(first, keyframe)
        if is_quiet and (ends := self._compare(first, group.following)):
            if self._quiet_changes and self._quiet_changes[0].shape != ends[1].shape:
                self._quiet_changes.clear()
            self._quiet_sizes.append(group.sizes)
            self._quiet_changes.append(ends[1])
        self._may_skip = _MAX_SKIPPED_IN_A_ROW if self._quiet_sizes else 0

    def _decode(self, group: _Group) -> Iterator[Frame]:
        # Emptying the decoder makes each decision the same for any number of threads.
        yield from self._sampler.drain()
        self._sampler.set_rough(self._rough_will_do())
        for packet in group.packets:
            yield from self._sampler.feed(packet)
        yield from self._sampler.drain()

    def _compare(self, first: Packet, later: Packet) -> tuple[Frame, np.ndarray] | None:
        """Return the first keyframe, and by how much each cell differs in the later one."""
        self._keyframes = {t: kept for t, kept in self._keyframes.items() if t >= first.time}
        if not ((before := self._keyframe(first)) and (after := self._keyframe(later))):
            return None
        change = cv2.absdiff(before[1], after[1]).astype(np.float32)
        cells = cv2.resize(change, None, fx=1 / _CELL, fy=1 / _CELL, interpolation=cv2.INTER_AREA)
        return before[0], cells

    def _keyframe(self, packet: Packet) -> tuple[Frame, np.ndarray] | None:
        if packet.time not in self._keyframes and (frame := self._decode_keyframe(packet)):
            self._remember(packet, frame)
        return self._keyframes.get(packet.time)

    def _remember(self, keyframe: Packet, frame: Frame) -> None:
        self._keyframes[keyframe.time] = frame, cv2.cvtColor(self._small(frame), cv2.COLOR_RGB2GRAY)


def _closed_group(packets: list[Packet], following: Packet) -> _Group | None:
    if len(packets) < _MIN_GROUP_PACKETS:
        return None
    keyframe, *rest = packets
    if (
        keyframe.independent
        and following.independent
        and keyframe.track == following.track
        and following.time - keyframe.time <= _MAX_GROUP_S
    ):
        parts = np.array_split([len(packet.data) for packet in rest], _PARTS)
        return _Group(packets, following, np.array([part.mean() for part in parts]))
    return None
