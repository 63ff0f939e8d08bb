import csv
import io
from contextlib import suppress
from operator import attrgetter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from autograder.course.settings import Homework
from autograder.gradebook.match import match
from autograder.model.errors import UsageError
from autograder.model.submission import Submission
from tests.gradebook.rosters import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, PLAIN, work

COURSE = {"canvas_assignment": "homework 1", "due": "2027-03-01"}


def test_a_plain_roster(roster_of):
    first, second = roster_of(PLAIN, timezone="Europe/Paris").students
    assert (first.id, first.name, first.override) == ("00123", "Sample, Zoë", 92.5)
    assert first.comment == 'Two\nlines; and "quotes"'
    assert first.submitted.isoformat() == "2027-03-01T10:00:00+01:00"
    assert (second.id, second.override, second.submitted) == ("123", 0, None)
    assert second.due.isoformat() == "2027-03-08T23:59:59+01:00"


@pytest.mark.parametrize("choice", ["Homework 1", "homework 1 (5512)", 5512])
def test_a_canvas_gradebook(roster_of, choice):
    roster = roster_of(CANVAS, canvas_assignment=choice)
    assert [(s.id, bool(s.held), s.expected) for s in roster.students] == [
        ("4821", False, True),
        ("4822", True, True),
        ("4999", False, False),
    ]
    assert roster.upload.max_score == 1000
    assert roster.upload.head[0][-1] == "Homework 1 (5512)"


@pytest.mark.parametrize("choice", ["", "Homework"])
def test_the_canvas_column_is_never_guessed(roster_of, choice):
    with pytest.raises(UsageError, match=r"canvas_assignment.*'Quiz \(11\)', 'Homework 1 \(5512"):
        roster_of(CANVAS, canvas_assignment=choice)


def test_canvas_with_split_names_and_one_assignment(roster_of):
    roster = roster_of("LastName,FirstName,ID,Section,Work (7),override\nSample,One,5,A,,3\n")
    assert roster.students[0].upload_row == ["Sample, One", "5", "", "", "A", ""]
    assert (roster.students[0].override, roster.upload.max_score) == (3, None)


def test_a_moodle_worksheet(roster_of):
    roster = roster_of(MOODLE, **COURSE)
    first, second = roster.students
    assert (first.id, first.name, roster.upload.max_score) == ("731", "Sample Zoë", 20)
    assert first.submitted.isoformat() == "2027-03-02T00:05:00+00:00"
    assert first.due.isoformat() == "2027-03-08T17:00:00+00:00"
    assert (second.submitted, second.held) == (None, "Locked in Moodle")


def test_a_moodle_worksheet_in_another_language(roster_of):
    text = (
        "Identifiant;Nom complet;Statut;Note;Note maximale;Modifiable;"
        "Dernière modification (travail remis);Dernière modification (note)\n"
        "Participant731;Sample Zoë;Remis;;20,00;Oui;lundi 1 mars 2027, 23:00;-\n"
    )
    roster = roster_of(text)
    assert (roster.students[0].id, roster.upload.max_score) == ("731", 20)
    assert roster.upload.head[0][2::2] == ["Note", "Dernière modification (note)"]
    (student,) = roster_of(text, due="2027-03-01").students
    assert student.submitted.isoformat() == "2027-03-01T23:00:00+00:00"


@given(
    text=st.sampled_from([PLAIN, CANVAS, MOODLE, BLACKBOARD, BRIGHTSPACE]),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    titles=st.sampled_from([[], [["Marks, spring; draft"], []], [["Name", "Course 1"]]]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    padding=st.integers(0, 2),
    shout=st.booleans(),
)
def test_saving_it_again_changes_nothing(
    roster_of, text, separator, encoding, newline, titles, quoting, padding, shout
):
    header, *rows = csv.reader(io.StringIO(text))
    header = [cell.upper() if shout and "Homework" not in cell else cell for cell in header]
    if separator == ";":
        rows = [[{"92.5": "92,5", "1,000.00": "1.000,00"}.get(c, c) for c in row] for row in rows]
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, quoting=quoting)
    writer.writerows(row + [""] * padding for row in [*titles, header, [], *rows, []])
    saved = buffer.getvalue().replace("\r\n", newline).encode(encoding)
    assert roster_of(saved, **COURSE) == roster_of(text, **COURSE)


@given(st.lists(st.text(st.characters(categories=["L"]), min_size=1, max_size=12), min_size=1))
@example(["AAA䋑"])
def test_names_in_any_script_survive(roster_of, names):
    text = "id,name\n" + "".join(f"s{n},Sample {name}\n" for n, name in enumerate(names))
    assert [s.name for s in roster_of(text).students] == [f"Sample {name}" for name in names]


def test_an_assumed_encoding_is_reported(roster_of):
    text = "id,name\na,Образец\n"
    assert "assumed to be windows-1252" in roster_of(text.encode("cp1251")).warnings[0]
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        roster = roster_of(text.encode(encoding))
        assert (roster.students[0].name, roster.warnings) == ("Образец", [])


@pytest.mark.parametrize(
    "text",
    [
        "student_id,last_name,first_name,email\n007,One,Sample,one@example.org\n",
        "Full Name,SID,Email,Role\nSample One,007,one@example.org,Student\nSample TA,,t@x,TA\n",
    ],
)
def test_other_names_for_the_id(roster_of, text):
    roster = roster_of(text)
    assert [(s.id, s.name) for s in roster.students] == [("007", "Sample One")]
    assert paired(["one@example.org"], roster) == {"007": ("one@example.org", "")}


def test_a_time_that_is_not_needed_stops_nothing(roster_of):
    text = "id,submitted\na,yesterday\nb,2027-03-01 10:00\n"
    assert [bool(s.submitted) for s in roster_of(text).students] == [False, True]
    with pytest.raises(UsageError, match="line 2, column 'submitted'"):
        roster_of(text, due="2027-03-01")


def test_a_column_may_be_for_one_homework(roster_of):
    term = {"homeworks": [Homework(name, name, [], None) for name in ("hw1", "hw2")]}
    text = "id,override hw1,slip_days,slip_days_hw2,submitted,submitted hw2\na,5,2,1,2027-03-01,\n"
    first, second = (roster_of(text, homework=name, **term) for name in ("hw1", "hw2"))
    assert (first.students[0].override, first.students[0].slip_days) == (5, 2)
    assert (second.students[0].override, second.students[0].slip_days) == (None, 1)
    assert "counts for every homework" in first.warnings[0] and not second.warnings


def test_a_lone_column_is_not_taken_for_another_homework(roster_of):
    term = {"homeworks": [Homework(name, name, [], None) for name in ("hw1", "hw2")]}
    text = "Student,ID,Section,HW1 (7)\nSample,5,A,\n"
    assert roster_of(text, homework="hw1", **term).upload.head[0][-1] == "HW1 (7)"
    with pytest.raises(UsageError, match="canvas_assignment"):
        roster_of(text, homework="hw2", **term)


def test_what_a_spreadsheet_adds_is_undone(roster_of):
    (student,) = roster_of('id,override\n="007",9.25E+01\nTotal,92.5\n').students
    assert (student.id, student.override) == ("007", 92.5)
    assert roster_of(CANVAS.replace("4821", "4821.0"), **COURSE) == roster_of(CANVAS, **COURSE)


def test_a_column_settles_its_own_dates(roster_of):
    for other, month in [("25/02/2027", 2), ("02/25/2027", 1)]:
        assert roster_of(f"id,due\na,01/02/2027\nb,{other}\n").students[0].due.month == month


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id\na\nb\na\n", "lines 2 and 4: the id 'a' is a duplicate"),
        ("id\nab\nAB\n", "'AB' is 'ab' in another case"),
        ("id,due\na,01/02/2027\n", "line 2, column 'due': '01/02/2027' could have the day or"),
        ("id,due\na,1/2/2027\nb,13/1/2027\nc,1/13/2027\n", "line 2"),
        *[(f"id,override\na,{bad}\n", "not a number") for bad in ("85%", "-5", "+3", "nan", "1e9")],
        ("id,overide\na,5\n", "should the column 'overide' be 'override'"),
        ("id,slipdays\na,5\n", "should the column 'slipdays' be 'slip_days'"),
        *[(f"id,slip_days\na,{bad}\n", "not a whole number") for bad in ("1.5", "-1", "two")],
        ("id,override\na,92,5\n", "more cells than the header"),
        ("id,override,Override\na,1,2\n", "two columns"),
        ("id,name\n,Sample\n", "every row needs one"),
        ("id\n1.23457E+11\n", "rounded by a spreadsheet"),
        ('id,name\na,"Sample\nb,Other\n', "line 2: a quotation mark"),
        ("login,name\na,b\n", "a column called id"),
        ("id,name\n", "no student"),
        ("", "no header"),
        (b"PK\x03\x04\x14\x00\x06\x00", "save as CSV"),
        (BRIGHTSPACE.replace("Points Grade", "Scheme Symbol"), "no '<item> Points Grade' column"),
        ("Identifier,Grade,Scale,Last modified (grade)\nParticipant 1,,a,-\n", "in points"),
    ],
)
def test_what_cannot_be_used_is_named(roster_of, content, message):
    with pytest.raises(UsageError, match=message):
        roster_of(content)


def test_an_oversized_roster_is_refused(roster_of):
    with pytest.raises(UsageError, match="at most 20 MB"):
        roster_of(b"id\n" * 7_000_000)
    with pytest.raises(UsageError, match="at most 200,000 rows"):
        roster_of(b"id\n" + b"a\n" * 200_001)
    with pytest.raises(UsageError, match="at most 16,384 columns"):
        roster_of(b"id" + b",a" * 16_384)


PIECES = [*',;\t"\n\r-/:.()', "id", "due", "13", "0", "99999999999", "PM", "UTC+99", "²", "inf"]


@settings(max_examples=400)
@given(st.sampled_from([PLAIN, CANVAS, MOODLE, BLACKBOARD, BRIGHTSPACE, ""]), st.data())
def test_a_damaged_roster_is_read_or_refused(roster_of, text, data):
    content = bytearray(text.encode())
    junk = st.binary(max_size=4) | st.sampled_from(PIECES).map(str.encode)
    for _ in range(data.draw(st.integers(1, 6))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 8))] = data.draw(junk)
    with suppress(UsageError):
        ids = [student.id.casefold() for student in roster_of(bytes(content), **COURSE).students]
        assert all(ids) and len(set(ids)) == len(ids)


@given(st.sampled_from([PLAIN, CANVAS, MOODLE, BLACKBOARD, BRIGHTSPACE]), st.data())
def test_damage_to_a_name_changes_nothing_else(roster_of, text, data):
    junk = data.draw(st.lists(st.sampled_from(PIECES[6:] + list(";\t")), max_size=4).map("".join))
    damaged = roster_of(text.replace("Zoë", f"Zo{junk}ë"), **COURSE).students
    facts = attrgetter("id", "submitted", "due", "override", "held")
    assert [*map(facts, damaged)] == [*map(facts, roster_of(text, **COURSE).students)]


def paired(ids, roster):
    entries = match([Submission(id_, open=None) for id_ in ids], roster)
    return {
        e.student.id: (e.submission and e.submission.id, " ".join(flag.text for flag in e.flags))
        for e in entries
    }


def test_ids_are_text_and_case_is_reported(roster_of):
    assert paired(["123", "AB"], roster_of("id\n00123\nab\n")) == {
        "00123": (None, ""),
        "123": (
            "123",
            "Matches nobody on the roster. Is it 00123? Ids are text, so leading zeros count.",
        ),
        "ab": ("AB", "Handed in as AB, which differs only by case."),
    }
    assert all("only by case" in flags for _, flags in paired(["AB", "ab"], None).values())


def test_a_login_matches_only_when_it_is_unambiguous(roster_of):
    found = paired(["0078", "two", "zoe"], roster_of(CANVAS, **COURSE))
    assert {id_: work for id_, (work, _) in found.items()} == {
        "4821": "zoe",
        "4822": None,
        "0078": "0078",
        "two": "two",
    }


def test_a_moodle_group_does_not_take_the_mark_of_the_participant_with_its_number(scored):
    for name in ("SAMPLE ZOË", "Participant"):
        assert scored(MOODLE, [work("731", 70, name)]).scores["731"] == 70
    run = scored(MOODLE, [work("731", 70, "Team B"), work("732")])
    assert run.scores["731"] is None and run.kinds["Team B_731"] == ["stray"]


def test_strays_and_excused_students_are_marked_as_such(scored):
    students = scored(CANVAS, [work("4821"), work("x")], **COURSE).students.values()
    assert [(s.id, s.stray, s.excused) for s in students] == [
        ("4821", False, False),
        ("4822", False, True),
        ("x", True, False),
    ]
    assert not scored("", [work("x")]).students["x"].stray
    assert not scored(MOODLE, [work("731")]).students["732"].excused  # only locked


@pytest.mark.parametrize("platform", ["", "canvas", "moodle", "blackboard", "brightspace"])
def test_a_roster_that_matches_nothing_stops_the_run(scored, platform):
    with pytest.raises(UsageError, match=r"have '9' \(Sample Nine\).* has 'a' \(Sample A\)"):
        scored("id,name\na,Sample A\n", [work("9", 100, "Sample Nine", platform=platform)])


def test_zeros_that_a_spreadsheet_dropped_are_named(scored):
    cause = "has 123 for 00123, so a spreadsheet may have dropped the leading zeros"
    assert cause in scored("id\n123\n999\n", [work("00123"), work("999")]).flags["00123"]
    for roster in ("id\n123\n", "id,student_id\na,123\n"):
        with pytest.raises(UsageError, match=cause):
            scored(roster, [work("0"), work("00123")])
