"""What the headers of an H.264 or H.265 keyframe tell, and FFmpeg's demuxers do not."""

from collections.abc import Iterator
from dataclasses import dataclass

_START_CODE = b"\0\0\1"
# The units before the picture itself are a few hundred bytes long.
_HEADER_BYTES = 8192


@dataclass(frozen=True, slots=True)
class Keyframe:
    independent: bool
    """No later picture refers to one before this. Open groups and gradual refresh do."""
    extradata: bytes = b""
    """The parameter sets that a stream of start codes repeats here."""
    sequence_set: bytes = b""
    """The one of them that holds the picture's size."""


def inspect_keyframe(codec: str, extradata: bytes | None, data: bytes, reordered: bool) -> Keyframe:
    if codec not in ("h264", "hevc"):
        return Keyframe(independent=not reordered)
    start_codes = not extradata or extradata.startswith(b"\0\0")
    head = data[:_HEADER_BYTES]
    units = head.split(_START_CODE)[1:] if start_codes else _length_prefixed(head)
    # Unit types, from tables 7-1 of both standards.
    if codec == "h264":
        typed = [(unit[0] & 0x1F, unit) for unit in units if unit]
        sequence, parameters, refresh = 7, {7, 8}, {5}
    else:
        typed = [(unit[0] >> 1 & 0x3F, unit) for unit in units if unit]
        sequence, parameters, refresh = 33, {32, 33, 34}, {19, 20} if reordered else {19, 20, 21}
    independent = any(kind in refresh for kind, _ in typed)
    sets = [(kind, unit.rstrip(b"\0")) for kind, unit in typed if kind in parameters]
    sequence_set = next((unit for kind, unit in sets if kind == sequence), b"")
    if not (start_codes and sequence_set):
        return Keyframe(independent)
    return Keyframe(
        independent, b"".join(b"\0" + _START_CODE + unit for _, unit in sets), sequence_set
    )


def _length_prefixed(data: bytes) -> Iterator[bytes]:
    position = 0
    while position + 4 < len(data):
        length = int.from_bytes(data[position : position + 4])
        yield data[position + 4 : position + 4 + length]
        position += 4 + length
