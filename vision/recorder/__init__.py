"""The recorder: `tag` for files and `watch` for cameras, through one loop."""

from vision.recorder.archive import Batch, TaggedVideo, tag_video, tag_videos
from vision.recorder.settings import Settings

__all__ = ["Batch", "Settings", "TaggedVideo", "tag_video", "tag_videos"]
