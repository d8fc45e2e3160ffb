"""A store's limits as people type them. They delete footage, so nothing is guessed at."""

import re

from vision.store.times import parse_duration

_BYTES = {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def parse_size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+)", text.strip().lower())
    if not found or found[2] not in _BYTES or not float(found[1]):
        raise ValueError("expected a size such as 500GB or 1.5TB")
    return round(float(found[1]) * _BYTES[found[2]])


def parse_age(text: str) -> float:
    if re.fullmatch(r"(?i)[\d.,\s]+m\s*", text):
        raise ValueError("write min for minutes or mo for months")
    if not (seconds := parse_duration(text)):
        raise ValueError("expected an age above zero, such as 30d")
    return seconds
