"""Moodle's worksheet in other languages: its headings, and its dates in words.

languages.csv has a row for each language, with the words of its language pack: Moodle 3.11 to
4.5, and a pack of 2018 for pt_BR. A bar separates a word's spellings in different versions.
"""

import csv
import re
from collections.abc import Iterator
from datetime import date, datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from autograder.formats.table import key
from autograder.formats.times import parse_time

if TYPE_CHECKING:
    from babel import Locale

YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
CLOCK = re.compile(r"(?<![\d.])(\d\d?)(?:[:.]| ?h ?)(\d\d)(?![\d.])")
MAX_LENGTH = 200


@cache
def _languages() -> dict[str, dict[str, set[str]]]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as file:
        return {
            row.pop("language"): {
                english: {key(word) for word in words.split("|") if word}
                for english, words in row.items()
            }
            for row in csv.DictReader(file)
        }


def spellings(english: str, language: str) -> set[str]:
    """Return a word's keys in this language, or in English where the pack has no translation."""
    return _languages()[language][english] or _languages()["en"][english]


def heading_key(heading: str) -> str:
    """Return the key of a heading. Some language packs put HTML tags in one."""
    return key(re.sub(r"</?p>", " ", heading))


def language_of(header: list[str]) -> str:
    """Return the listed language that has the most of these headings, or English in a tie."""
    headings = set(map(heading_key, header))

    def fit(language: str) -> int:
        return sum(not headings.isdisjoint(words) for words in _languages()[language].values())

    return max(_languages(), key=fit)


def has_date(text: str) -> bool:
    return bool(YEAR.search(text) and CLOCK.search(text))


def parse_translated(
    language: str, text: str, zone: tzinfo, *, deadline: bool, day_first: bool | None
) -> datetime:
    """Do as `parse_time`, and also read a date in words, in any language and any sentence."""
    try:
        return parse_time(text, zone, deadline=deadline, day_first=day_first)
    except ValueError:
        numeric = _as_numbers(key(text), language) if len(text) <= MAX_LENGTH else ""
        if not numeric:
            raise
    return parse_time(numeric, zone, deadline=deadline)


def _as_numbers(text: str, language: str) -> str:
    """Rewrite a time as 2027-03-01 23:59, or return "" if any part of it is not clear."""
    year, clock = YEAR.search(text), CLOCK.search(text)
    if not (year and clock and 2000 <= int(year[0]) < 2100):  # other calendars count otherwise
        return ""
    if not re.search(r"[^\W\d]", text[: clock.start()]):  # 01/02/2027 is unclear in any language
        return ""
    before_year = text[: year.start()]
    numbers = re.findall(r"\d+", YEAR.sub(" ", CLOCK.sub(" ", text)))
    for locale, is_expected in _locales(language):
        if len(numbers) == 1:
            day, month = int(numbers[0]), _month(text, locale)
        elif len(numbers) == 2 and not re.search(r"\d", before_year):
            month, day = map(int, numbers)
        elif len(numbers) == 2 and _month(text, locale) == int(numbers[1]):  # as in Korean's 3월
            day, month = map(int, numbers)
        else:
            continue
        try:
            found = date(int(year[0]), month, day)
        except ValueError:
            continue
        # Listopad is November in Polish and October in Croatian, so the weekday must agree.
        if is_expected or key(locale.days["format"]["wide"][found.weekday()]) in text:
            hour = _hour(int(clock[1]), text, text[clock.end() :], locale)
            return "" if hour is None else f"{found} {hour:02}:{int(clock[2]):02}"
    return ""


def _locales(language: str) -> Iterator[tuple["Locale", bool]]:
    """Yield the locales to try, each with whether the worksheet's dates should be in it."""
    from babel.localedata import locale_identifiers

    yield _locale(language), True
    yield _locale("en"), True  # which a server falls back on
    for name in sorted(locale_identifiers(), key=lambda name: ("_" in name, name)):
        yield _locale(name), False


@cache
def _locale(name: str) -> "Locale":
    from babel import Locale

    return Locale.parse(name)


def _month(text: str, locale: "Locale") -> int:
    """Return the month that the text names, or 0. The longest name that fits wins."""
    return next((month for name, month in _month_names(locale) if name.search(text)), 0)


@cache
def _month_names(locale: "Locale") -> list[tuple[re.Pattern[str], int]]:
    patterns = []
    for context in ("format", "stand-alone"):
        for month, name in locale.months[context]["wide"].items():
            patterns.append((re.escape(key(name)), month))  # a case ending may follow
        for month, name in locale.months[context]["abbreviated"].items():
            if not name.rstrip(".").isdecimal():  # a bare number could as well be the day
                patterns.append((re.escape(key(name).rstrip(".")) + r"\b", month))
    patterns.sort(key=lambda pair: -len(pair[0].removesuffix(r"\b")))
    return [(re.compile(rf"\b{pattern}"), month) for pattern, month in patterns]


def _hour(hour: int, text: str, after_clock: str, locale: "Locale") -> int | None:
    """Return the hour on a 24-hour clock, or None if it may be either half of the day."""
    if not 1 <= hour <= 12:
        return hour
    words = {*re.findall(r"[^\W\d]+", text.replace(".", "")), re.sub(r"\W", "", after_clock)}
    for half, start in (("am", 0), ("pm", 12)):
        translated = re.sub(r"\W", "", key(locale.day_periods["format"]["abbreviated"][half]))
        if words & {half, translated}:
            return hour % 12 + start
    has_24_hours = "H" in locale.time_formats["short"].pattern
    return hour if has_24_hours or not after_clock.strip() else None
