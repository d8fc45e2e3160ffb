"""Read a recording's camera and time of day from its path, as recorders and phones write them."""

import re
from datetime import datetime
from pathlib import Path

_DATE = r"(?P<year>(?:19|20)\d\d)[-_.年]?(?P<month>[01]\d)[-_.月]?(?P<day>[0-3]\d)日?"
_TIME = (
    r"(?P<hour>[0-2]\d)[-_.:h时]?(?P<minute>[0-5]\d)[-_.:m分]?(?P<second>[0-5]\d)[s秒]?"
    r"(?P<offset>Z|\+[01]\d:?[0-5]\d|-[01]\d:?[03]0(?![\d]))?"
)
_DATE_AND_TIME = re.compile(rf"(?<!\d){_DATE}(?:[-_. T]{{0,3}}| at ){_TIME}")
_TIME_ALONE = re.compile(rf"(?<!\d){_TIME}(?!\d)")
_DATE_FOLDER = re.compile(rf"^{_DATE}$")
_EPOCH = re.compile(r"(?<!\d)(1[4-9]\d{8})(?:\d{3})?(?!\d)")
_GENERIC_WORDS = re.compile(
    r"(?i)clips?|dav|img|jpg|main|mov|mp4|pxl|rec|record|recordings?|to|vid|videos?|\d{3,}"
)
# Dahua's folders go date/001/dav/hour.
_FOLDER_DEPTH = 4


def time_in_name(path: Path) -> float | None:
    """Seconds since 1970. A time without an offset is local."""
    if found := _DATE_AND_TIME.search(path.stem):
        return _epoch(found.groupdict())
    if found := _EPOCH.search(path.stem):
        return float(found[1])
    if found := _TIME_ALONE.match(path.stem):
        for folder in path.parents[:_FOLDER_DEPTH]:
            if date := _DATE_FOLDER.match(folder.name):
                return _epoch(date.groupdict() | found.groupdict())
    return None


def camera_in_name(path: Path) -> str:
    """The words around the time in the file's name, or else the nearest folder with a name."""
    name = ""
    if _DATE_AND_TIME.search(path.stem) or _EPOCH.search(path.stem):
        before, *_, after = _EPOCH.sub("/", _DATE_AND_TIME.sub("/", path.stem)).split("/")
        # A number before the time is a channel; one after it, a counter or a duration.
        name = _meaningful(before) or _meaningful(re.sub(r"^[\W\d_]+", "", after))
    folders = (
        folder.name
        for folder in path.parents
        if re.search(r"[^\W\d_]", _meaningful(folder.name)) and not _DATE_FOLDER.match(folder.name)
    )
    return name or next(folders, "camera")


def _meaningful(text: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub(r"\[[^]]*]", "", text))
    return "_".join(word for word in words if not _GENERIC_WORDS.fullmatch(word))


def _epoch(parts: dict[str, str]) -> float | None:
    text = "{year}-{month}-{day}T{hour}:{minute}:{second}".format_map(parts)
    try:
        return datetime.fromisoformat(text + (parts["offset"] or "")).timestamp()
    except ValueError:  # digits that only look like a date
        return None
