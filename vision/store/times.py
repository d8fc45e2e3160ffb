"""Times as people type them. They are local unless they carry an offset."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import TypeAlias

from vision.store.matching import QueryError

When: TypeAlias = str | date | datetime

EXAMPLES = "2027-01-04, 2027-01-04 08:30, yesterday or 2h"

_UNITS_S = {
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": 86_400,
    "w|weeks?": 7 * 86_400,
    "mo|months?": 30 * 86_400,
    "y|years?": 365 * 86_400,
}
_AMOUNT = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-z]+) ?")
_CLOCK = re.compile(
    r"""(?:^|(?<=\d)t|(?<=日)|,?\ (?:at\ )?)
    (?P<hour>\d\d?)(?=:|\ ?[ap]m)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)?
    \ ?(?P<half>[ap]m)?\ ?(?P<offset>z|utc|[+-]\d\d(?::?\d\d)?)?$""",
    re.VERBOSE,
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)(?:[-/.月](\d\d?)日?|月)?")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}")
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NIGHT = (time(18), time(6))
_TICK = timedelta(microseconds=1)


def parse_period(
    since: When | None, until: When | None, *, now: datetime | None = None
) -> tuple[datetime | None, datetime | None]:
    """Return the first and the last moment of a period. A day given as `until` is included whole.

    A bare clock time is its latest occurrence or, as `until`, its first one after `since`.
    """
    now = (now or datetime.now()).astimezone()
    first = None if since is None else _span(since, now, None)[0]
    last = None if until is None else _span(until, now, first)[1]
    if first and last and first > last:
        start, end = (f"{moment:%Y-%m-%d %H:%M:%S}" for moment in (first, last))
        raise QueryError(f"the period would end ({end}) before it starts ({start})")
    return first, last


def parse_time(when: When) -> datetime:
    """Return the first moment of what `when` names."""
    return _span(when, datetime.now().astimezone(), None)[0]


def parse_duration(typed: str) -> float:
    """Return the seconds in text such as `90s`, `1h30m` or `2 days`."""
    text = _tidy(typed)
    amounts = [
        float(number.replace(",", ".")) * seconds
        for number, unit in _AMOUNT.findall(text)
        for names, seconds in _UNITS_S.items()
        if re.fullmatch(names, unit)
    ]
    if not amounts or _AMOUNT.subn("", text) != ("", len(amounts)):
        raise QueryError(f"{typed!r} is not a duration such as 90s, 2h or 30d")
    return sum(amounts)


def _span(when: When, now: datetime, after: datetime | None) -> tuple[datetime, datetime]:
    try:
        if isinstance(when, datetime):
            first, last = when, when
        elif isinstance(when, date):
            first, last = _days(when, when)
        else:
            first, last = _typed_span(_tidy(when), now, after)
        return first.astimezone(), last.astimezone()
    except QueryError:
        raise
    except (ValueError, OverflowError, OSError):
        raise QueryError(f"{when!r} is not a time; write it like {EXAMPLES}") from None


def _tidy(typed: str) -> str:
    plain = re.sub("[‐-―−]", "-", unicodedata.normalize("NFKC", typed))
    return " ".join(plain.lower().split())


def _typed_span(text: str, now: datetime, after: datetime | None) -> tuple[datetime, datetime]:
    today = now.date()
    if text == "now":
        return now, now
    if text == "last night":
        evening = datetime.combine(today - timedelta(days=1), _NIGHT[0])
        return evening, datetime.combine(today, _NIGHT[1])
    with suppress(QueryError):
        moment = now - timedelta(seconds=parse_duration(text.removesuffix(" ago")))
        return moment, moment
    if not (clock := _CLOCK.search(text)):
        if re.match(r"\d{8}t", text):
            moment = datetime.fromisoformat(text.upper())
            return moment, moment
        return _days(*_typed_days(text, today))
    if day_text := text[: clock.start()]:
        day, last_day = _typed_days(day_text, today)
        if day != last_day:
            raise ValueError("a month has no clock time")
        moment = _on_day(day, clock)
    else:
        nearby = [_on_day((after or now).date() + timedelta(days=n), clock) for n in range(-2, 3)]
        passed = [moment for moment in nearby if moment.astimezone() <= (after or now)]
        moment = nearby[len(passed)] if after else passed[-1]
    # When the clocks go back, an hour comes twice; when they go forward, the two are swapped.
    first, last = sorted(moment.replace(fold=fold).astimezone() for fold in (0, 1))
    return first, last


def _typed_days(text: str, today: date) -> tuple[date, date]:
    """Return the first and the last day of a day or a month."""
    days_ago = {"today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        days_ago[name] = days_ago[name[:3]] = (today.weekday() - number) % 7
        days_ago[f"last {name}"] = days_ago[name] or 7
    if text in days_ago:
        return (today - timedelta(days=days_ago[text]),) * 2
    if numbers := _YEAR_FIRST.fullmatch(text):
        first = date(*(int(number or 1) for number in numbers.groups()))
        next_month = (first.replace(day=28) + timedelta(days=4)).replace(day=1)
        return first, first if numbers[3] else next_month - timedelta(days=1)
    if _YEAR_LAST.fullmatch(text):
        raise QueryError(f"{text!r} may have the day or the month first; write it like 2027-01-04")
    for layout in _NAMED_MONTHS:
        with suppress(ValueError):
            return (datetime.strptime(text.replace(",", ""), layout).date(),) * 2
    return (date.fromisoformat(text.upper()),) * 2


def _days(first: date, last: date) -> tuple[datetime, datetime]:
    next_midnight = datetime.combine(last + timedelta(days=1), time()).astimezone()
    return datetime.combine(first, time()), next_midnight - _TICK


def _on_day(day: date, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    rest = f"{clock['minute'] or '00'}:{clock['second'] or '00'}"
    offset = (clock["offset"] or "").replace("utc", "z").upper()
    if hour == 24 and rest == "00:00":
        day, hour = day + timedelta(days=1), 0
    return datetime.fromisoformat(f"{day}T{hour:02}:{rest}{offset}")
