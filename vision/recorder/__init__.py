"""The recorder: `tag` for files and `watch` for cameras, through one loop."""

from vision.media.sources import parse_source
from vision.recorder.archive import Batch, TaggedVideo, tag_video, tag_videos
from vision.recorder.camera import Camera
from vision.recorder.notices import Notice
from vision.recorder.settings import Settings
from vision.recorder.watching import Watcher

__all__ = [
    "Batch",
    "Camera",
    "Notice",
    "Settings",
    "TaggedVideo",
    "Watcher",
    "parse_source",
    "tag_video",
    "tag_videos",
]
