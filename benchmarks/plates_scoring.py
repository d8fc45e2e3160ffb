"""Count a plate reader's right, wrong and false reads on a labelled folder."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vision.plates.decode import fold
from vision.records import Plate


@dataclass
class Score:
    plates: int = 0
    exact: int = 0
    wrong: int = 0
    """Reads of a labelled plate with another text. Plates that have no label do not count."""
    false: int = 0
    """Reads in pictures without any plate."""

    @property
    def exact_percent(self) -> float:
        return 100 * self.exact / self.plates

    @property
    def wrong_percent(self) -> float:
        return 100 * self.wrong / self.plates


def labelled_pictures(folder: Path) -> list[dict]:
    return [json.loads(line) for line in (folder / "labels.jsonl").read_bytes().splitlines()]


def score_folder(folder: Path, read: Callable[[Path], list[Plate]]) -> Score:
    score = Score()
    for picture in labelled_pictures(folder):
        reads, labels = read(folder / picture["file"]), picture["plates"]
        # Outside China, labels cannot tell O from 0: many fonts draw them alike.
        spell = str if picture.get("region") == "cn" else fold
        truths = [spell("".join(filter(str.isalnum, label["text"].upper()))) for label in labels]
        misses = [plate for plate in reads if spell(plate.text) not in truths]
        score.plates += len(truths)
        score.exact += sum(truth in (spell(plate.text) for plate in reads) for truth in truths)
        score.wrong += sum(any(_aims_at(plate, label) for label in labels) for plate in misses)
        score.false += 0 if labels else len(reads)
    return score


def _aims_at(plate: Plate, label: dict) -> bool:
    if not label.get("box"):
        return (Counter(plate.text) & Counter(label["text"])).total() >= 4
    return all(
        0 <= plate.box[axis] + plate.box[axis + 2] / 2 - start <= label["box"][axis + 2]
        for axis, start in enumerate(label["box"][:2])
    )
