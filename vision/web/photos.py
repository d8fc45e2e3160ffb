"""Read the plates in an uploaded photo. Nothing of it is kept."""

import base64
import io
from functools import lru_cache
from typing import Any

import cv2

from vision.media.pictures import decode_picture, encode_jpeg
from vision.plates import PlateReader
from vision.records import Picture

PHOTO_NAME = "photo"

_PREVIEW_SIDE = 1280

_reader = lru_cache(maxsize=4)(PlateReader)


def read_photo(content: bytes, region: str, *, with_preview: bool) -> dict[str, Any]:
    picture = decode_picture(io.BytesIO(content), PHOTO_NAME)
    fields = ("text", "confidence", "box", "corners", "region", "color")
    plates = _reader(region).read(picture)
    return {
        "width": picture.shape[1],
        "height": picture.shape[0],
        "plates": [{field: getattr(plate, field) for field in fields} for plate in plates],
        "preview": _preview(picture) if with_preview else None,
    }


def _preview(picture: Picture) -> str:
    """The photo as the reader saw it. Most browsers cannot show a HEIC or TIFF file themselves."""
    height, width = picture.shape[:2]
    scale = min(_PREVIEW_SIDE / max(width, height), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    jpeg = encode_jpeg(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
