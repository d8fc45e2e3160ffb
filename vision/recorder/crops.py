"""Hold a scan's plate crops as JPEG. As pixels, an hour of heavy traffic takes 60 MB."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from vision.records import Event, Picture, Plate

_QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 95)


def without_crops(event: Event) -> Event:
    return replace(event, plates=tuple(replace(vehicle, crop=None) for vehicle in event.plates))


@dataclass(slots=True)
class Crops:
    jpegs: dict[Plate, np.ndarray] = field(default_factory=dict)

    def take_from(self, event: Event) -> Event:
        for vehicle in event.plates:
            if vehicle.crop is not None:
                bgr = cv2.cvtColor(vehicle.crop, cv2.COLOR_RGB2BGR)
                self.jpegs[vehicle.plate] = cv2.imencode(".jpg", bgr, _QUALITY)[1]
        return without_crops(event)

    def restore(self, event: Event) -> Event:
        return replace(
            event, plates=tuple(replace(v, crop=self._crop(v.plate)) for v in event.plates)
        )

    def _crop(self, plate: Plate) -> "Picture | None":
        bgr = cv2.imdecode(self.jpegs[plate], cv2.IMREAD_COLOR) if plate in self.jpegs else None
        return None if bgr is None else cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
