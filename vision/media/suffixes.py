"""The files that a search of a folder picks up. Knowing them loads no decoder."""

_PICTURES = ".avif .bmp .gif .heic .heif .jfif .jpeg .jpg .png .tif .tiff .webp"
_VIDEOS = (
    ".264 .265 .3gp .asf .avi .dav .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4"
    " .mpeg .mpg .mts .ts .webm .wmv"
)
PICTURE_SUFFIXES = frozenset(_PICTURES.split())
VIDEO_SUFFIXES = frozenset(_VIDEOS.split())
