"""What the headers of an H.264 or H.265 packet tell, and FFmpeg's demuxers do not."""

from collections.abc import Iterator
from dataclasses import dataclass

_START_CODE = b"\0\0\1"
# The units before the picture itself are a few hundred bytes long.
_HEADER_BYTES = 8192

# Unit types, from tables 7-1 of both standards.
_SEQUENCE_SET = {"h264": 7, "hevc": 33}
_PARAMETER_SETS = {"h264": {7, 8}, "hevc": {32, 33, 34}}
_REMARKS = {"h264": {6, 9}, "hevc": {35, 39}}
_REFRESH = {"h264": {5}, "hevc": {19, 20}}
_HEVC_CLEAN_ACCESS = 21


@dataclass(frozen=True, slots=True)
class Keyframe:
    independent: bool
    """No later picture refers to one before this. Open groups and gradual refresh do."""
    extradata: bytes = b""
    """The parameter sets that a stream of start codes repeats here."""
    sequence_set: bytes = b""
    """The one of them that holds the picture's size."""


def inspect_keyframe(codec: str, extradata: bytes | None, data: bytes, reordered: bool) -> Keyframe:
    if codec not in _REFRESH:
        return Keyframe(independent=not reordered)
    units = _units(codec, extradata, data)
    independent = any(
        kind in _REFRESH[codec]
        or (codec == "hevc" and kind == _HEVC_CLEAN_ACCESS and not reordered)
        for kind, _ in units
    )
    sets = [(kind, unit.rstrip(b"\0")) for kind, unit in units if kind in _PARAMETER_SETS[codec]]
    sequence_set = next((unit for kind, unit in sets if kind == _SEQUENCE_SET[codec]), b"")
    if not (_has_start_codes(extradata) and sequence_set):
        return Keyframe(independent)
    return Keyframe(
        independent, b"".join(b"\0" + _START_CODE + unit for _, unit in sets), sequence_set
    )


def lacks_picture(codec: str, extradata: bytes | None, data: bytes) -> bool:
    """Whether a packet holds headers alone, on which decoders raise an error."""
    if codec not in _REFRESH or len(data) > _HEADER_BYTES:
        return False
    kinds = {kind for kind, _ in _units(codec, extradata, data)}
    return bool(kinds) and kinds <= _PARAMETER_SETS[codec] | _REMARKS[codec]


def _units(codec: str, extradata: bytes | None, data: bytes) -> list[tuple[int, bytes]]:
    """The first units of a packet, each with its type."""
    head = data[:_HEADER_BYTES]
    units = head.split(_START_CODE)[1:] if _has_start_codes(extradata) else _length_prefixed(head)
    return [(u[0] & 0x1F if codec == "h264" else u[0] >> 1 & 0x3F, u) for u in units if u]


def _has_start_codes(extradata: bytes | None) -> bool:
    return not extradata or extradata.startswith(b"\0\0")


def _length_prefixed(data: bytes) -> Iterator[bytes]:
    position = 0
    while position + 4 < len(data):
        length = int.from_bytes(data[position : position + 4])
        yield data[position + 4 : position + 4 + length]
        position += 4 + length
