"""The store: a folder of clips and pictures, and the SQLite index of their events."""

from vision.store.editing import Deletion, delete_events, plan_deletion
from vision.store.export import export_clip
from vision.store.index import StoreError
from vision.store.matching import QueryError
from vision.store.search import StoredEvent, StoredPlate, search

__all__ = [
    "Deletion",
    "QueryError",
    "StoreError",
    "StoredEvent",
    "StoredPlate",
    "delete_events",
    "export_clip",
    "plan_deletion",
    "search",
]
