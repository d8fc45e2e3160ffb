"""Stills as people save them give the same plates as a clean one."""

import io
import struct
import zlib
from importlib.resources import files

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import vision
from vision.errors import InputError
from vision.media.pictures import load_picture

STREET = load_picture(files("vision.media_samples") / "street.jpg")
GREY = cv2.cvtColor(STREET, cv2.COLOR_RGB2GRAY)
PLATES = ["KV27XYZ", "京A88K27", "7KVN027"]


def texts(source):
    return [plate.text for plate in vision.read_plates(source)]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("WEBP", "RGB"),
        ("AVIF", "RGB"),
        ("TIFF", "RGB"),
        ("TIFF", "CMYK"),
        ("TIFF", "F"),
        ("BMP", "RGB"),
        ("GIF", "P"),
        ("JPEG", "L"),
        ("JPEG", "CMYK"),
        ("PNG", "RGBA"),
        ("PNG", "LA"),
        ("PNG", "P"),
    ],
)
def test_formats_and_modes_whatever_the_extension(tmp_path, kind, mode):
    image = Image.fromarray(STREET)
    image = image.quantize() if mode == "P" else image.convert(mode)
    image.save(tmp_path / "photo.JPG", kind, speed=10)
    assert texts(tmp_path / "photo.JPG") == PLATES


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("pixels", [GREY, STREET], ids=["grey", "colour"])
@pytest.mark.parametrize("gain", [16, 257], ids=["12 bits", "16 bits"])
def test_deep_files(tmp_path, suffix, pixels, gain):
    deep = pixels.astype(np.uint16) * gain
    cv2.imwrite(tmp_path / f"deep.{suffix}", deep if deep.ndim == 2 else deep[..., ::-1])
    assert texts(tmp_path / f"deep.{suffix}") == PLATES


@pytest.mark.parametrize("channels", [2, 4])
def test_what_is_transparent_is_white(channels):
    ink = np.zeros((*GREY.shape, channels), np.uint8)
    ink[..., -1] = 255 - GREY
    assert np.array_equal(load_picture(ink), load_picture(GREY))


def test_heic(tmp_path):
    (tmp_path / "photo.heic").write_bytes(heic(STREET))
    assert texts(tmp_path / "photo.heic") == PLATES


@pytest.mark.parametrize(
    "array",
    [
        STREET / 255,
        STREET.astype(np.float32),
        STREET.astype(np.int64),
        STREET.astype(np.uint16) * 257,
        np.asfortranarray(STREET),
        cv2.cvtColor(STREET, cv2.COLOR_RGB2RGBA),
    ],
    ids=["0 to 1", "0 to 255", "int64", "uint16", "by columns", "RGBA"],
)
def test_arrays_give_the_same_pixels(array):
    assert np.array_equal(load_picture(array), STREET)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((3, 9, 9)), "shape"),
        (np.zeros((0, 9)), "shape"),
        (np.array([["a"]]), "numbers"),
        (None, "path or a NumPy array"),
    ],
)
def test_other_arrays_are_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        load_picture(array)


def test_fifty_megapixels(tmp_path):
    cv2.imwrite(tmp_path / "large.jpg", cv2.resize(STREET[..., ::-1], (10_000, 5_000)))
    assert texts(tmp_path / "large.jpg") == PLATES


@pytest.mark.parametrize("side", [9_100, 12_000, 60_000])
def test_a_huge_picture_is_refused_in_one_line_without_being_decoded(kvision, tmp_path, side):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"0"))

    done = kvision("plates", "huge.png", cwd=tmp_path, max_bytes=2**30, max_cpu_s=10)
    assert (done.returncode, done.stderr) == (1, "kvision: huge.png: larger than 80 megapixels\n")


def heic(picture):
    """One H.265 frame in the least boxes that make a HEIF file; pi-heif cannot write."""
    rows, columns = picture.shape[:2]
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream(
            "libx265", 1, {"x265-params": "log-level=none", "preset": "ultrafast"}
        )
        stream.cctx.width, stream.cctx.height = columns, rows
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())

    def taken(kind):
        start = file.getvalue().index(kind) - 4
        return file.getvalue()[start : start + int.from_bytes(file.getvalue()[start : start + 4])]

    def box(kind, *parts):
        return struct.pack(">I", 8 + sum(map(len, parts))) + kind + b"".join(parts)

    zero, data = bytes(4), taken(b"mdat")
    head = box(b"ftyp", b"heic", zero, b"mif1heic")
    size = box(b"ispe", zero, struct.pack(">II", columns, rows))
    links = box(b"ipma", zero, struct.pack(">IHBBB", 1, 1, 2, 0x81, 2))

    def meta(offset):
        return box(
            b"meta",
            zero,
            box(b"hdlr", zero * 2, b"pict", bytes(13)),
            box(b"pitm", zero, b"\0\1"),
            box(
                b"iloc", zero, struct.pack(">BBHHHHII", 0x44, 0, 1, 1, 0, 1, offset, len(data) - 8)
            ),
            box(b"iinf", zero, b"\0\1", box(b"infe", b"\2\0\0\0\0\1\0\0hvc1\0")),
            box(b"iprp", box(b"ipco", taken(b"hvcC"), size), links),
        )

    return head + meta(len(head) + len(meta(0)) + 8) + data
