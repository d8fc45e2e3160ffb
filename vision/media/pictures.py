"""Still pictures in and out. Orientation, depth and channel order are settled here, once."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from vision.batch import check_readable
from vision.errors import InputError, cause_of
from vision.records import Picture

MAX_PIXELS = 80_000_000
JPEG_QUALITY = 88

PictureSource = str | PathLike[str] | np.ndarray


def load_picture(source: PictureSource) -> Picture:
    """Return upright 8-bit RGB pixels from a file or from a grey, RGB or RGBA array."""
    return _as_rgb(load_pixels(source))


def load_pixels(source: PictureSource) -> np.ndarray:
    """Return upright pixels at their own depth: rows by columns if grey, and by 3 if RGB."""
    if isinstance(source, np.ndarray):
        return _without_alpha(source, "array")
    if not isinstance(source, str | PathLike):
        raise InputError(type(source).__name__, "expected a picture's path or a NumPy array")
    path = Path(source)
    check_readable(path)
    with path.open("rb") as file:
        return _decode(file, str(path))


def decode_picture(file: BinaryIO, name: str) -> Picture:
    """Decode by content, whatever the name says. `name` only appears in errors."""
    return _as_rgb(_decode(file, name))


def _decode(file: BinaryIO, name: str) -> np.ndarray:
    try:
        with _open(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if any(re.search("RGB[AX]?;16[BLN]|LA;16B", str(tile[3])) for tile in image.tile):
                return _decode_deep_colour(file)
            ImageOps.exif_transpose(image, in_place=True)
            # Pillow's own conversion clips deep grey to white instead of scaling it.
            keep = image.mode in ("RGB", "L", "F") or image.mode.startswith("I")
            return _without_alpha(np.asarray(image if keep else image.convert("RGBA")), name)
    except Image.DecompressionBombError:
        raise InputError(name, f"larger than {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise InputError(name, "not a picture in a supported format") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(name, f"damaged picture: {error}") from None


def encode_jpeg(picture: Picture, *, quality: int = JPEG_QUALITY) -> bytes:
    return _encode(".jpg", picture, cv2.IMWRITE_JPEG_QUALITY, quality)


def save_picture(path: Path, picture: Picture) -> None:
    """Write a JPEG file."""
    with writing(path):
        path.write_bytes(encode_jpeg(picture))


def save_png(path: Path, pixels: np.ndarray) -> None:
    """Write RGB, or grey of 8 or 16 bits, without loss."""
    with writing(path):
        path.write_bytes(_encode(".png", pixels))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into one line."""
    try:
        yield
    except OSError as error:
        raise InputError(path, f"cannot write: {cause_of(error)}") from None


def _encode(suffix: str, pixels: np.ndarray, *settings: int) -> bytes:
    stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    done, encoded = cv2.imencode(suffix, stored, settings)
    if not done:
        raise OSError("the picture is too wide or too tall for its format")
    return encoded.tobytes()


def _open(file: BinaryIO) -> ImageFile.ImageFile:
    try:
        return Image.open(file)
    except UnidentifiedImageError:
        # Loading the HEIC decoder takes longer than reading several photos, so it comes last.
        import pi_heif

        pi_heif.register_heif_opener()
        return Image.open(file)


def _decode_deep_colour(file: BinaryIO) -> np.ndarray:
    """Pillow would keep only each channel's high byte, which is nearly black for 12-bit data."""
    file.seek(0)
    pixels = cv2.imdecode(
        np.frombuffer(file.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    )
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _without_alpha(pixels: np.ndarray, name: str) -> np.ndarray:
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4 or not pixels.size:
        raise InputError(name, f"has shape {pixels.shape}; expected grey, RGB or RGBA pixels")
    if pixels.dtype.kind not in "buif":
        raise InputError(name, f"holds {pixels.dtype}; expected numbers")
    alpha = pixels[..., -1]
    # Programs that have no use for alpha sometimes leave it all at zero.
    if pixels.shape[2] in (2, 4) and pixels.dtype == np.uint8 and alpha.min() < alpha.max():
        image = Image.fromarray(pixels)
        paper = Image.new(image.mode[:-1], image.size, "white")
        paper.paste(image, mask=image)
        return np.asarray(paper)
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]


def _as_rgb(colours: np.ndarray) -> Picture:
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
