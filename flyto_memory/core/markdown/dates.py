"""Reads a date in the spellings that people use, and refuses to guess between day and month."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, timezone

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TIME = (
    r"(?i)(?:t|\s|^)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,6})\d*)?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?\s*(?:([+-])(\d\d):?(\d\d)?)?"
)
_FILLER = (
    r"(?i)\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|on|at|of)\b|(?<=\d)(?:st|nd|rd|th)\b"
)


def parse_date(text: str) -> datetime:
    """An aware datetime, in UTC when `text` names no zone. Raises ValueError with the cause."""
    text = text.strip()
    try:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _parse_loosely(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the date is out of range") from None


def _parse_loosely(text: str) -> datetime:
    if len(text) > 64:
        raise ValueError("it is not a date; write it as YYYY-MM-DD")
    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
        return datetime.fromtimestamp(int(text) / 1000 if text.isdigit() and len(text) == 13 else float(text), UTC)
    clock = re.search(_TIME, text)
    if clock is None:
        return datetime(*_day(text))
    hour, minute, second, fraction, half, sign, zone_hours, zone_minutes = clock.groups()
    hours = int(hour) % 12 + (12 if half.lower() == "p" else 0) if half else int(hour)
    offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    year, month, day = _day(f"{text[: clock.start()]} {text[clock.end() :]}")
    micros = int((fraction or "").ljust(6, "0"))
    zone = timezone(-offset if sign == "-" else offset)
    return datetime(year, month, day, hours, int(minute), int(second or 0), micros, zone)


def _day(text: str) -> tuple[int, int, int]:
    parts = re.findall(r"\d+|[a-z]+", re.sub(_FILLER, " ", text).lower())
    numbers = [part for part in parts if part.isdigit()]
    named = [n for part in parts for n, month in enumerate(MONTHS, 1) if len(part) > 2 and month.startswith(part)]
    if len(parts) == 3 and len(numbers) == 2 and named:
        day, year = numbers if len(numbers[0]) < 4 else numbers[::-1]
        if len(year) in (2, 4):
            return int(year) + (2000 if len(year) == 2 else 0), named[0], int(day)
    elif len(parts) == len(numbers) == 3:
        first, second, third = map(int, numbers)
        if len(numbers[0]) == 4:
            return first, second, third
        if len(numbers[2]) == 4:
            # Dots are only ever written day first.
            if first > 12 or first == second or "." in text:
                return third, second, first
            if second > 12:
                return third, first, second
            raise ValueError("it could be day first or month first; write it as YYYY-MM-DD")
    raise ValueError("it is not a date; write it as YYYY-MM-DD")
