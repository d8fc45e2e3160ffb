"""Mask clouds, snow and smoke in MODIS scenes."""

from vision.clouds.pipeline import CloudMask, cloud_mask
from vision.clouds.scene import Cover

__all__ = ["CloudMask", "Cover", "cloud_mask"]
