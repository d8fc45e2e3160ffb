"""Cut a picture into segments, or sort its pixels into fuzzy classes."""

from vision.segmentation.pipeline import Segmentation, segment

__all__ = ["Segmentation", "segment"]
