"""Footage for the video benchmarks: a real yard, sensor noise, and generated traffic.

Each file is encoded once and kept in the temporary folder.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.common import data_folder
from tests.media.footage import paste, write_video
from tests.recorder.traffic import british_plates, drives, passing

FOLDER = Path(tempfile.gettempdir(), "kvision-video-benchmark")
PLATES = british_plates(20)
QUIET_EVENTS = [(40.0, 45.0), (100.5, 101.5), (150.0, 154.0)]  # keyframes are on even seconds

Scene = Callable[[float], np.ndarray]


def busy(*, b_frames: bool = False) -> Path:
    """60 s of 1080p in which twenty cars pass, one after another."""
    routes = [passing(text, 3 * index, 3.0) for index, text in enumerate(PLATES)]
    name = "busy-b-frames.mp4" if b_frames else "busy.mp4"
    return _encoded(name, lambda: drives(_yard(1080), routes, 160), 60, b_frames=b_frames)


def quiet() -> Path:
    """180 s of 1080p with a burnt-in clock, in which somebody appears three times."""
    return _encoded("quiet.mp4", lambda: _visits(1080, QUIET_EVENTS), 180)


def camera(height: int) -> Path:
    """20 s to loop: a car passes from 10 to 13 s."""
    routes = [passing(PLATES[0], 10, 3.0)]
    return _encoded(
        f"camera-{height}.mp4", lambda: drives(_yard(height), routes, max(height // 7, 70)), 20
    )


def repeated(source: Path, times: int) -> Path:
    """One file of `source` again and again, by copying its packets."""
    target = FOLDER / f"{source.stem}-x{times}.mp4"
    if not target.exists():
        with av.open(target.with_suffix(".part"), "w", format="mp4") as output:
            for lap in range(times):
                with av.open(source) as container:
                    video = container.streams.video[0]
                    stream = output.streams[0] if lap else output.add_stream_from_template(video)
                    for packet in filter(lambda packet: packet.size, container.demux(video)):
                        packet.pts += lap * video.duration
                        packet.dts += lap * video.duration
                        packet.stream = stream
                        output.mux(packet)
        target.with_suffix(".part").rename(target)
    return target


def _yard(height: int) -> np.ndarray:
    with av.open(data_folder() / "video" / "dev" / "yard_bicycle_original.mp4") as container:
        picture = next(container.decode(video=0)).to_ndarray(format="rgb24")
    return cv2.resize(picture, (height * 16 // 9, height), interpolation=cv2.INTER_AREA)


def _visits(height: int, spans: list[tuple[float, float]]) -> Scene:
    background = _yard(height)
    figure = np.random.default_rng(0).integers(20, 70, (height // 5, height // 14, 3), np.uint8)
    figure = cv2.blur(figure, (9, 9))

    def draw(time_s: float) -> np.ndarray:
        picture = background.copy()
        clock = f"2027-01-04 08:{int(time_s) // 60:02}:{int(time_s) % 60:02}"
        cv2.putText(picture, clock, (40, 60), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 2)
        for start, end in spans:
            if start <= time_s < end:
                paste(picture, figure, height * (0.4 + 0.2 * (time_s - start)), height * 0.6)
        return picture

    return draw


def _encoded(
    name: str, scene: Callable[[], Scene], seconds: int, *, b_frames: bool = False
) -> Path:
    """H.264 at 25 frames a second and a variable bit rate, with a keyframe every 2 s."""
    target = FOLDER / name
    if not target.exists():
        FOLDER.mkdir(exist_ok=True)
        draw, random = scene(), np.random.default_rng(0)
        shape = draw(0).shape
        noise = np.rint(random.normal(0, 2, (shape[0] + 200, *shape[1:]))).astype(np.int8)

        def noisy(time_s: float) -> np.ndarray:
            grain = noise[random.integers(200) :][: shape[0]]
            return cv2.add(draw(time_s), grain, dtype=cv2.CV_8U)

        options = {"preset": "veryfast", "bf": "3" if b_frames else "0"}
        part = target.with_suffix(".part")
        write_video(part, noisy, seconds, fps=25, keyframe_s=2, options=options, format="mp4")
        part.rename(target)
    return target
