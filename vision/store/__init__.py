"""The store: a folder of clips and pictures, and the SQLite index of their events."""

from vision.store.search import StoredEvent, StoredPlate, search

__all__ = ["StoredEvent", "StoredPlate", "search"]
