"""Moodle's worksheet, in English and in other languages."""

import csv
import io
from datetime import UTC, datetime
from pathlib import Path

import pytest
from babel.dates import format_datetime
from hypothesis import given
from hypothesis import strategies as st

from autograder.model.errors import UsageError
from autograder.platforms.moodle import languages
from tests.gradebook.rosters import upload, work

DUE = "2027-03-01 23:59"
FOUR = [work(id_) for id_ in "1234"]
SCORES = {"1": 100, "2": 100, "3": 80, "4": 100}
ENGLISH = """\
Identifier,Full name,Status,Allow submissions from,Due date,Cut-off date,Grade,Maximum grade,\
Grade can be changed,Last modified (submission),Last modified (grade)
Participant 1,Sample A,"Submitted for grading - Extension granted until: Thursday, 4 March 2027, \
11:59 PM",,"Monday, 1 March 2027, 11:59 PM",,,10.00,Yes,"Wednesday, 3 March 2027, 10:00 PM",-
Participant 2,Sample B,Submitted for grading,,"Thursday, 4 March 2027, 11:59 PM",,,10.00,Yes,\
"Wednesday, 3 March 2027, 10:00 PM",-
Participant 3,Sample C,Submitted for grading - 1 day 22 hours late,,\
"Monday, 1 March 2027, 11:59 PM",,,10.00,No,"Wednesday, 3 March 2027, 10:00 PM",-
Participant 4,Sample D,Draft (not submitted),,"Monday, 1 March 2027, 11:59 PM",,,10.00,Yes,\
"Monday, 1 March 2027, 10:00 PM",-
"""
with Path(languages.__file__).with_suffix(".csv").open(encoding="utf-8") as file:
    WORDS = {row.pop("language"): row for row in csv.DictReader(file)}
# How the language packs write a time, as CLDR patterns, and an extension, where those are odd.
PATTERNS = {
    "en": "EEEE, d MMMM y, h:mm '{half}'",
    "ar": "EEEE، d MMMM y، h:mm a",
    "de": "EEEE, d. MMMM y, HH:mm",
    "es": "EEEE, d 'de' MMMM 'de' y, HH:mm",
    "eu": "EEEE, y'(e)ko' MMMM'ren' d'(e)an', HH:mm'(e)tan'",
    "gl": "EEEE, d 'de' MMMM 'de' y, h:mm '{half}'",
    "ja": "y年 MM月 d日(EEEE) HH:mm",
    "lt": "EEEE, y MMMM d, HH:mm",
    "pt": "EEEE, d 'de' MMMM 'de' y 'às' HH:mm",
    "pt_BR": "EEEE, d MMM y, HH:mm",
    "uk": "EEEE d MMMM y HH:mm '{half}'",
    "zh_CN": "y年MM月d日 EEEE HH:mm",
    **dict.fromkeys(["el", "tr"], "EEEE, d MMMM y, h:mm a"),
    **dict.fromkeys(["ko", "ur"], "EEEE, d MMMM y, h:mm '{half}'"),
}
EXTENSIONS = {
    "eu": "Epearen luzapena eman da {} arte",
    "ko": "{} 까지 연장되었습니다.",
    "pt": "Prazo prolongado até {}",
    "zh_CN": "延期到：{}",
}


def written(moment, language):
    pattern = PATTERNS.get(language, "EEEE, d MMMM y, HH:mm")
    return format_datetime(moment, pattern.format(half=f"{moment:%p}"), locale=language)


def columns(language, words=None):
    """The class of ENGLISH in this language, as a heading and four cells for each column."""
    words = {
        english: word.split("|")[-1] or english
        for english, word in words or WORDS[language].items()
    }
    due, extended, late, on_time = (
        written(datetime(2027, 3, day, hour, minute), language)
        for day, hour, minute in [(1, 23, 59), (4, 23, 59), (3, 22, 0), (1, 22, 0)]
    )
    extension = EXTENSIONS.get(language, "…: {}").format(extended)
    cells = {
        "Identifier": [f"Participante{id_}" for id_ in "1234"],
        "Full name": [f"Sample {letter}" for letter in "ABCD"],
        "Status": [f"… - {extension}", "…", "… - 1 … 22 …", f"{words['Draft']} (…)"],
        "Due date": [due, extended, due, due],
        "Grade": [""] * 4,
        "Maximum Grade": ["10۔00" if language == "ur" else "10,00"] * 4,
        "Grade can be changed": ["…", "…", words["No"], "…"],
        "Last modified (submission)": [late, late, late, on_time],
        "Last modified (grade)": ["-"] * 4,
    }
    cut_off = ["Data límite" if language == "gl" else "…", *[late.replace("2027", "2028")] * 4]
    return [[words[english], *column] for english, column in cells.items()] + [cut_off]


def as_text(columns):
    text = io.StringIO()
    csv.writer(text).writerows(zip(*columns, strict=True))
    return text.getvalue()


def check(run):
    assert run.scores == SCORES and not run.warnings
    assert run.kinds == {"3": ["held"], "4": ["draft"]}
    assert [row[1:3] for row in upload(run)[1:]] == [[f"Sample {x}", "10"] for x in "ABD"]


def test_an_english_worksheet(scored):
    check(scored(ENGLISH, FOUR, due=DUE))
    assert set(scored(ENGLISH, FOUR).scores.values()) == {100}  # the course has no deadline


@pytest.mark.parametrize("language", WORDS)
def test_it_means_the_same_in_each_listed_language(scored, language):
    sheet = columns(language)
    run = scored(as_text(sheet), FOUR, due=DUE)
    check(run)
    assert upload(run)[0][::2] == [sheet[0][0], sheet[4][0], sheet[8][0]]


@given(st.sampled_from(sorted(WORDS)), st.permutations(range(10)))
def test_the_order_of_the_columns_does_not_matter(scored, language, order):
    sheet = columns(language)
    check(scored(as_text([sheet[index] for index in order]), FOUR, due=DUE))


@given(st.sampled_from(sorted(WORDS)), st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)))
def test_any_time_reads_back_in_each_listed_language(language, moment):
    text = written(moment, language)
    found = languages.parse_translated(language, text, UTC, deadline=False, day_first=None)
    assert found == moment.replace(second=0, microsecond=0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("poniedziałek, 1 listopada 2027, 23:59", "11-01 23:59"),
        ("petak, 1. listopada 2027., 23:59", "10-01 23:59"),  # the same word, in Croatian
        ("maanantaina 1. marraskuuta 2027, 09.05", "11-01 09:05"),
        ("Monday, 1 de November de 2027 às 09:05", "11-01 09:05"),  # a server with no locale
        ("01/02/2027 09:05", None),
        ("Monday, 1 November 2027, 9:05 xy", None),
        ("วันจันทร์, 1 พฤศจิกายน 2570, 23:59", None),
    ],
)
def test_times_in_a_language_that_is_not_listed(text, expected):
    def read():
        return languages.parse_translated("en", text, UTC, deadline=False, day_first=None)

    if expected:
        assert f"{read():%m-%d %H:%M}" == expected
    else:
        with pytest.raises(ValueError):
            read()


def test_another_language_is_refused_until_its_headings_are_given(scored):
    unknown = {english: f"Kolumna {n} (x)" for n, english in enumerate(WORDS["en"])}
    with pytest.raises(UsageError, match=r"Set Moodle to English.*square brackets.*Due date"):
        scored(as_text(columns("cs", unknown.items())), FOUR, due=DUE)
    given = {english: f"{heading} [{english}]" for english, heading in unknown.items()}
    run = scored(as_text(columns("cs", given.items())), FOUR, due=DUE)
    assert run.scores == SCORES and "Some grades are locked" in run.warnings
    assert upload(run)[0][::2] == [
        unknown[english] for english in ("Identifier", "Grade", "Last modified (grade)")
    ]


def test_groups_in_another_language_and_the_staffs_own(scored):
    sheet = [*columns("de"), ["Gruppe", "X", "X", "Y", "Y"]]
    download = [work("3", 70, "X", platform="moodle")]
    assert scored(as_text(sheet), download).scores == {"1": 70, "2": 70, "3": None, "4": None}
    assert scored(as_text([*sheet, ["group", "", "", "", "X"]]), download).scores["4"] == 70


@pytest.mark.parametrize(("heading", "message"), [("Skala", "not on a scale"), ("…", "maximum")])
def test_marks_that_could_not_be_scaled_are_refused(roster_of, heading, message):
    with pytest.raises(UsageError, match=message):
        roster_of(as_text(columns("de")).replace("Bestwertung", heading))


def test_a_penalty_on_work_that_moodle_does_not_call_late_is_flagged(scored):
    """The times are on the clock of whoever downloaded the worksheet."""
    sheet = ENGLISH.replace(" - 1 day 22 hours late", "")
    assert "not-late-for-platform" in scored(sheet, FOUR, due=DUE).kinds["3"]
    head, *rows = sheet.splitlines()
    timed = "\n".join([f"{head},submitted", *(f"{row},2027-03-09" for row in rows)])
    assert "Moodle does not" not in str(scored(timed, FOUR, due=DUE).flags)


def test_the_steps_warn_of_moodles_own_penalty_where_lateness_is_charged(roster_of):
    assert "Moodle 5" in roster_of(ENGLISH, due=DUE).upload.steps[-1]
    assert "Moodle 5" not in str(roster_of(ENGLISH).upload.steps)


def test_the_staffs_due_beats_moodles_and_excuses_one_that_is_unreadable(scored):
    sheet = ENGLISH.replace("Thursday, 4 March", "Someday 44 Smarch", 1)
    with pytest.raises(UsageError, match="line 2, column 'Status'"):
        scored(sheet, FOUR, due=DUE)
    head, first, rest = sheet.split("\n", 2)
    assert scored(f"{head},due\n{first},2027-03-02\n{rest}", FOUR, due=DUE).scores["1"] == 90


def test_a_due_date_that_is_not_the_courses_is_one_warning(scored):
    run = scored(ENGLISH, FOUR, due="2027-03-02 23:59")
    assert "Moodle's due date, 2027-03-01 23:59, is not the course's" in run.warnings
    assert run.scores["3"] == 90 and "extension" not in " ".join(run.flags.values())


def test_moodles_steps_give_the_order_and_the_box(roster_of):
    steps = " ".join(roster_of(ENGLISH).upload.steps)
    assert steps.index("moodle.csv") < steps.index("moodle-feedback.zip") < steps.index("Allow upd")
