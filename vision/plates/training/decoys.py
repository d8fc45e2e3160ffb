"""Mine hard negatives: the lamps, badges and leaves that the locator takes for plates."""

from pathlib import Path

import numpy as np

from vision.plates.geometry import UNIT_QUAD, Pyramid, from_frame
from vision.plates.locate import Locator
from vision.plates.training.canvas import Face
from vision.plates.training.staging import Backdrop
from vision.plates.verify import Verifier

# Above this it is more often a plate that nobody labelled than a mistake.
_UNLABELLED_PLATE_LOGIT = 6.5


def find_decoys(backdrops: list[Backdrop], models: Path) -> list[Face]:
    """Faces without a label. One that fools the verifier too is listed several times."""
    locator, verifier, decoys = Locator(models, "fast"), Verifier(models), []
    for backdrop in backdrops:
        pyramid = Pyramid(backdrop.picture)
        for spot in locator.spots(pyramid):
            for frame in locator.frames(pyramid, spot):
                logits = [sighting.logit for sighting in verifier.verify(pyramid, [frame])]
                if max(logits, default=0) < _UNLABELLED_PLATE_LOGIT:
                    layout = np.array([from_frame(UNIT_QUAD, frame)] * 3)
                    decoys += [Face(backdrop.picture, layout, None)] * (1 + 2 * len(logits))
    return decoys
