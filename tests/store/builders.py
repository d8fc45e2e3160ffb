"""Fill a store without any video."""

import numpy as np

from vision.records import Event, Plate, Vehicle
from vision.store.writing import Entry


def vehicle(text, start=0.0, end=1.0):
    plate = Plate(text, 0.9, (10, 10, 90, 20), (), "eu", "white")
    return Vehicle(plate, start, end, "left", np.full((20, 90, 3), 200, np.uint8))


def add_event(store, start, *, camera="gate", kind="motion", plates=(), clip_bytes=10, final=True):
    """Store a 5 s event that starts at `start`, in seconds since 1970, and return its clip."""
    event = Event(kind, 0, 5, 0.9, tuple(map(vehicle, plates)))
    entry = Entry(store, camera, event, start, None)
    clip = entry.create_clip()
    clip.write_bytes(bytes(clip_bytes))
    entry.set_thumbnail(b"thumbnail")
    entry.save(event, clip_start=-2, final=final)
    return clip
