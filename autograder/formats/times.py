"""Times as people, platforms and spreadsheets spell them, and how late one is after another."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, partial
from zoneinfo import ZoneInfo, available_timezones

ADVICE = "write it like 2027-03-01 23:59"
MAX_LENGTH = 80
YEAR_LAST = re.compile(r"(?<![\d:/.+-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])\.?")
SPREADSHEET_DAYS = re.compile(r"[4-6]\d{4}([.,]\d+)?")  # a date cell that lost its format
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_zone_names, _zone = cache(available_timezones), cache(ZoneInfo)  # both read files


def day_comes_first(column: Iterable[str]) -> bool | None:
    """Say whether a column's dates are like 31/01, not 01/31. None if they do not settle it."""
    dates = [match for cell in column if (match := YEAR_LAST.search(cell))]
    orders = {int(found[1]) > 12 for found in dates if max(int(found[1]), int(found[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def parse_time(
    text: str, zone: tzinfo, *, deadline: bool, day_first: bool | None = None
) -> datetime:
    """Return the moment that the text names, or raise a ValueError that says what is wrong.

    A date alone is the end of that day. The hour that repeats when the clocks go back is read
    in the student's favour: the later one for a deadline, otherwise the earlier.
    """
    text = YEAR_LAST.sub(partial(_year_first, day_first), " ".join(text.split()), count=1)
    try:
        moment = _parse(text, zone)
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time(23, 59, 59))
        moment = moment.replace(tzinfo=moment.tzinfo or zone, microsecond=0)
        readings = [moment.replace(fold=fold).astimezone(UTC) for fold in (0, 1)]
        return local(max(readings) if deadline else min(readings), zone)
    except (ValueError, ArithmeticError):
        raise ValueError(f"is not a full date with a known time zone; {ADVICE}") from None


def local(moment: datetime, zone: tzinfo) -> datetime:
    """Return the zone's time at a fixed offset, as Python ignores clock changes within a zone."""
    return moment.astimezone(timezone(moment.astimezone(zone).utcoffset() or timedelta()))


def minutes_after(moment: datetime, due: datetime) -> int:
    """Count whole minutes past `due`, so that a deadline of 23:59 includes 23:59:59."""
    return int(moment.timestamp() // 60 - due.timestamp() // 60)


def days_late(submitted: datetime, due: datetime, zone: tzinfo) -> int:
    """Count the days that had begun. Each ends at the deadline's time on the zone's clock."""
    if minutes_after(submitted, due) <= 0:
        return 0
    on_the_clock = (moment.astimezone(zone).replace(tzinfo=UTC) for moment in (submitted, due))
    return max(1, -(-minutes_after(*on_the_clock) // (24 * 60)))


def _year_first(day_first: bool | None, match: re.Match[str]) -> str:
    """Rewrite a date such as 31/01/27 as 2027-01-31."""
    first, second = int(match[1]), int(match[3])
    year = match[4] if len(match[4]) == 4 else f"20{match[4]}"
    if max(first, second) > 12 or first == second:
        day_first = first > 12
    elif day_first is None and match[2] != ".":  # with dots, the day always comes first
        raise ValueError(f"could have the day or the month first; {ADVICE}")
    month, day = (first, second) if day_first is False else (second, first)
    return f"{year}-{month:02}-{day:02}"


def _parse(text: str, zone: tzinfo) -> date:
    """Return a datetime, or a plain date if the text has no time of day."""
    if SPREADSHEET_DAYS.fullmatch(text):
        moment = SPREADSHEET_EPOCH + timedelta(0, round(float(text.replace(",", ".")) * 86_400))
        return moment.date() if text.isdecimal() else moment
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(text)
    if re.fullmatch(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?", text):
        return datetime.fromisoformat(text)
    if len(text) > MAX_LENGTH:
        raise ValueError(text)
    rest, _, name = text.rpartition(" ")
    if re.fullmatch(r"[A-Z][A-Za-z]+(/[A-Z][\w+-]+)+", name):  # such as America/New_York
        naive = _parse(rest, zone)
        if name not in _zone_names() or not isinstance(naive, datetime) or naive.tzinfo:
            raise ValueError(text)
        return naive.replace(tzinfo=ZoneInfo(name))
    return _parse_english(text, zone)


def _parse_english(text: str, zone: tzinfo) -> date:
    from dateutil.parser import parse

    text = re.sub(r"(UTC|GMT) ?(?=[+-]\d)", "", text)  # dateutil takes UTC+2 for two hours behind
    # dateutil fills gaps from a default, so two defaults show what the text left out.
    one, other = (
        parse(text, default=default, tzinfos=partial(_named_zone, zone))
        for default in (datetime(2001, 1, 1, 0), datetime(2004, 3, 3, 1))
    )
    has_hour = one.hour == other.hour
    if one.date() != other.date() or (not has_hour and len(re.findall(r"\d+", text)) > 3):
        raise ValueError(text)
    return one if has_hour else one.date()


def _named_zone(zone: tzinfo, name: str | None, offset: int | None) -> tzinfo | None:
    """Look up an abbreviation in the course's zone, or else anywhere, if it has one meaning."""
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is None:
        return None
    offsets = _offsets(name, [zone]) or _offsets_anywhere(name)
    if len(offsets) != 1:
        raise ValueError(name)
    return timezone(next(iter(offsets)))


def _offsets(name: str, zones: Iterable[tzinfo]) -> set[timedelta]:
    seasons = (datetime(2027, month, 1, tzinfo=zone) for zone in zones for month in (1, 7))
    return {season.utcoffset() or timedelta() for season in seasons if season.tzname() == name}


@cache
def _offsets_anywhere(name: str) -> set[timedelta]:
    return _offsets(name, map(_zone, _zone_names()))
