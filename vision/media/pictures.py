"""Still pictures in and out. Orientation, depth and channel order are settled here, once."""

import io
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from vision.batch import check_readable
from vision.errors import InputError
from vision.records import Picture

MAX_PIXELS = 80_000_000
JPEG_QUALITY = 88

PictureSource = str | PathLike[str] | np.ndarray


def load_picture(source: PictureSource) -> Picture:
    """Return upright 8-bit RGB pixels from a file or from a grey, RGB or RGBA array."""
    if isinstance(source, np.ndarray):
        return _as_rgb(source, "array")
    path = Path(source)
    check_readable(path)
    with path.open("rb") as file:
        return decode_picture(file, str(path))


def decode_picture(file: BinaryIO, name: str) -> Picture:
    """Decode by content, whatever the name says. `name` only appears in errors."""
    try:
        with _open(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            # Pillow's own conversion clips deep grey to white instead of scaling it.
            keep = image.mode in ("RGB", "L", "F") or image.mode.startswith("I")
            return _as_rgb(np.asarray(image if keep else image.convert("RGBA")), name)
    except Image.DecompressionBombError:
        raise InputError(name, f"larger than {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise InputError(name, "not a picture in a supported format") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(name, f"damaged picture: {error}") from None


def encode_jpeg(picture: Picture, *, quality: int = JPEG_QUALITY) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def save_picture(path: Path, picture: Picture) -> None:
    """Write a JPEG file."""
    try:
        path.write_bytes(encode_jpeg(picture))
    except OSError as error:
        raise InputError(path, f"cannot write: {str(error.strerror).lower()}") from None


def _open(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file)
    except UnidentifiedImageError:
        # Loading the HEIC decoder takes longer than reading several photos, so it comes last.
        import pi_heif

        pi_heif.register_heif_opener()
        return Image.open(file)


def _as_rgb(pixels: np.ndarray, name: str) -> Picture:
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4 or not pixels.size:
        raise InputError(name, f"has shape {pixels.shape}; expected grey, RGB or RGBA pixels")
    if pixels.dtype.kind not in "buif":
        raise InputError(name, f"holds {pixels.dtype}; expected numbers")
    colours = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if colours.dtype != np.uint8:
        colours = _as_bytes(colours)
    colours = np.ascontiguousarray(colours)
    return colours if colours.ndim == 3 else cv2.cvtColor(colours, cv2.COLOR_GRAY2RGB)


def _as_bytes(values: np.ndarray) -> np.ndarray:
    """Scale by the smallest usual depth that holds the data: 12-bit cameras write 16-bit files."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    brightest = float(values.max())
    full_scale = next((2**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if brightest < 2**bits), None)
    return np.rint(values * (255 / (full_scale or brightest))).clip(0, 255).astype(np.uint8)
