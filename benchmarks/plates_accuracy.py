"""How often the plate reader is right: on real photos, by class, by tilt and size, by confidence.

    python -m benchmarks.plates_accuracy [photos] [classes] [poses] [calibration]

Without a name it runs all four, in about three minutes.
"""

import random
import sys
from collections.abc import Callable, Iterable

import numpy as np

from benchmarks.common import data_folder, print_table
from benchmarks.plates_scenes import as_photo, mount
from benchmarks.plates_scoring import labelled_pictures, score_folder
from vision.plates.alphabet import PROVINCES
from vision.plates.decode import fold
from vision.plates.reader import PlateReader, read_plates
from vision.plates.training import china
from vision.plates.training.canvas import Face
from vision.plates.training.dataset import Material
from vision.plates.training.fonts import plate_font
from vision.plates.training.shots import Shots, random_face

_VARIANTS: dict[str, dict] = {
    "default": {},
    "`--reader svm`": {"reader": "svm"},
    "`--corners harris`": {"corners": "harris"},
}


def photos() -> None:
    rows = []
    for labels in sorted(data_folder().glob("plates/dev/*/labels.jsonl")):
        scores = [score_folder(labels.parent, PlateReader(**v).read) for v in _VARIANTS.values()]
        cells = [
            f"{s.exact_percent:.1f} ({s.wrong_percent:.1f})" if s.plates else f"{s.false} reads"
            for s in scores
        ]
        size = scores[0].plates or f"none in {len(labelled_pictures(labels.parent))} pictures"
        rows.append([labels.parent.name, size, *cells])
    print("Exact reads in %, and wrong ones in brackets")
    print_table(["Set", "Plates", *_VARIANTS], rows)


def _exact_percent(faces: Iterable[Face], **place: float) -> int:
    hits = [
        fold(face.label.text) in (fold(p.text) for p in read_plates(as_photo(mount(face, **place))))
        for face in faces
    ]
    return round(100 * np.mean(hits))


def classes() -> None:
    rng = random.Random("classes")
    makers: dict[str, Callable[[], Face]] = {
        f"cn, {kind}": lambda kind=kind: china.random_plate(rng, kind) for kind in china.CLASSES
    } | {style: lambda style=style: random_face(rng, style) for style in ("eu", "us", "br")}
    rows = [
        [name, *(_exact_percent((make() for _ in range(100)), width=w) for w in (70, 140))]
        for name, make in makers.items()
    ]
    print_table(["Class", "70 px wide", "140 px wide"], rows)

    def plate_of(province: str) -> Face:
        text = f"{province}B{china.serial(rng, 5)}"
        return china.draw_plate(rng, text, "blue", False, plate_font(rng, "chinese"))

    provinces = {p: _exact_percent((plate_of(p) for _ in range(40)), width=90) for p in PROVINCES}
    worst = sorted(provinces.items(), key=lambda item: item[1])[:3]
    print(f"Provinces at 90 px: mean {np.mean([*provinces.values()]):.1f}, worst {worst}\n")


def poses() -> None:
    rng = random.Random("poses")
    faces = [random_face(rng) for _ in range(100)]
    for name, values in (("roll", (0, 25, 45, 55, 65, 75)), ("yaw", (0, 45, 55, 65, 70, 75))):
        row = []
        for angle in values:
            # A turned plate is narrower in the picture.
            width = 140 * (np.cos(np.radians(angle)) if name == "yaw" else 1)
            sides = zip((faces[:50], faces[50:]), (angle, -angle), strict=True)
            row.append(
                round(np.mean([_exact_percent(f, width=width, **{name: a}) for f, a in sides]))
            )
        print_table([f"{name}, degrees", *map(str, values)], [["exact, %", *row]])
    widths = (35, 40, 45, 50, 60, 80, 140, 400)
    row = [_exact_percent(faces, width=width, at=(320, 180)) for width in widths]
    print_table(["width, px", *map(str, widths)], [["exact, %", *row]])


def calibration(pictures: int = 3000) -> None:
    """On harshly rendered plates, as real photos give too few doubtful reads to count."""
    shots = Shots(random.Random("calibration"), Material([]), widest=190, margin=0.6)
    reads = []
    for _ in range(pictures):
        shot = shots.rendered()
        plates = read_plates(shot.picture, min_confidence=0)
        reads += [(p.confidence, fold(p.text) == fold(shot.label.text)) for p in plates]
    given, right = np.array(reads).T
    rows = []
    for low, high in ((0, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.85), (0.85, 0.95), (0.95, 1)):
        chosen = (given > low) & (given <= high)
        means = (f"{values[chosen].mean():.3f}" for values in (given, right))
        rows.append([f"{low} to {high}", chosen.sum(), *means])
    print_table(["Confidence", "Reads", "Mean given", "Share right"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (photos, classes, poses, calibration)}
    for name in sys.argv[1:] or parts:
        parts[name]()
