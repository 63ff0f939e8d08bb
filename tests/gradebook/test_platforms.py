import csv
import io

import pytest

from autograder.model.errors import UsageError
from autograder.platforms.gradebook_files import platform_csv
from tests.gradebook.rosters import BLACKBOARD, BRIGHTSPACE, work

DUE = "2027-03-01 23:59"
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
GERMAN = """\
ID;Vollständiger Name;E-Mail-Adresse;Status;Abgabebeginn;Fälligkeitsdatum;Letzte Abgabe;Bewertung;\
Bestwertung;Bewertung kann geändert werden;Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung);\
Feedback als Kommentar;comment
Teilnehmer/in1;Sample A;a@x;Zur Bewertung abgegeben - Abgabeende verlängert bis: Donnerstag, \
4. März 2027, 23:59;;Montag, 1. März 2027, 23:59;;;10,00;Ja;Mittwoch, 3. März 2027, 22:00;-;;Good
Teilnehmer/in2;Sample B;b@x;Zur Bewertung abgegeben;;Donnerstag, 4. März 2027, 23:59;;;10,00;Ja;\
Mittwoch, 3. März 2027, 22:00;-;;
Teilnehmer/in3;Sample C;c@x;Zur Bewertung abgegeben - 1 Tag 22 Stunden zu spät;;\
Montag, 1. März 2027, 23:59;;;10,00;Nein;Mittwoch, 3. März 2027, 22:00;-;;
Teilnehmer/in4;Sample D;d@x;Entwurf;;Montag, 1. März 2027, 23:59;;;10,00;Ja;\
Montag, 1. März 2027, 22:00;-;;
"""
JAPANESE = """\
識別子,氏名,メール,ステータス,開始日時,終了日時,遮断日時,評点,最大評点,ワークフロー,評定を変更可能,\
最終更新日時 (提出),最終更新日時 (評定)
参加者1,Sample A,a@x,評定のため提出済み - 次の日時まで延長が許可されました: 2027年 \
03月 4日(木曜日) 23:59,,2027年 03月 1日(月曜日) 23:59,,,10.00,未評定,はい,\
2027年 03月 3日(水曜日) 22:00,-
参加者2,Sample B,b@x,評定のため提出済み,,2027年 03月 4日(木曜日) 23:59,,,10.00,未評定,はい,\
2027年 03月 3日(水曜日) 22:00,-
参加者3,Sample C,c@x,評定のため提出済み,,2027年 03月 1日(月曜日) 23:59,,,10.00,未評定,いいえ,\
2027年 03月 3日(水曜日) 22:00,-
参加者4,Sample D,d@x,下書き (未提出),,2027年 03月 1日(月曜日) 23:59,,,10.00,未評定,はい,\
2027年 03月 1日(月曜日) 22:00,-
"""
FOUR = [work(id_) for id_ in "1234"]


def upload(run):
    text = platform_csv(run.results, run.results.upload).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize("sheet", [ENGLISH, GERMAN, JAPANESE], ids=["en", "de", "ja"])
def test_a_moodle_worksheet_means_the_same_in_any_language(scored, sheet):
    run = scored(sheet, FOUR, due=DUE)
    assert run.scores == {"1": 100, "2": 100, "3": 80, "4": 100} and not run.warnings
    assert run.flags.keys() == {"3", "4"}
    assert "Locked" in run.flags["3"] and "draft" in run.flags["4"]
    assert [row[1:3] for row in upload(run)[1:]] == [[f"Sample {x}", "10"] for x in "ABD"]
    assert not any(student.group for student in run.results.students)
    assert set(scored(sheet, FOUR).scores.values()) == {100}  # the course has no deadline


def test_a_lock_in_an_unknown_language_is_flagged(scored):
    run = scored(GERMAN.replace(";Ja;", ";Bai;").replace(";Nein;", ";Ez;"), FOUR)
    assert run.flags.keys() == {"3", "4"} and "'Ez'" in run.flags["3"]


def test_a_translated_worksheet_in_another_order_is_refused(roster_of):
    sheet = "\n".join(";".join(line.split(";")[::-1]) for line in GERMAN.splitlines())
    with pytest.raises(UsageError, match="Moodle's order"):
        roster_of(sheet)


def moved(sheet, heading, position):
    rows = [line.split(";") for line in sheet.splitlines()]
    column = rows[0].index(heading)
    for row in rows:
        row.insert(position, row.pop(column))
    return "\n".join(map(";".join, rows))


@pytest.mark.parametrize(
    ("heading", "position"),
    [
        ("Status", 13),
        ("Fälligkeitsdatum", 2),
        ("Fälligkeitsdatum", 13),
        ("Bewertung", 2),
        ("Bewertung kann geändert werden", 7),
        ("Zuletzt geändert (Bewertung)", 10),
        ("E-Mail-Adresse", 7),
    ],
)
def test_one_moved_column_is_refused_and_not_misread(roster_of, heading, position):
    with pytest.raises(UsageError, match="Moodle's order"):
        roster_of(moved(GERMAN, heading, position), due=DUE)


def test_extensions_count_where_the_status_is_known_only_by_its_place(scored):
    nobody_differs = JAPANESE.replace("2027年 03月 1日(月曜日) 22:00", "-")
    sheet = nobody_differs.replace("下書き (未提出)", "評定のため提出済み")
    assert scored(sheet, FOUR, due=DUE).scores == {"1": 100, "2": 100, "3": 80, "4": 100}


def test_a_draft_is_found_with_no_known_heading_and_no_dates(scored):
    rows = (line.split(",") for line in JAPANESE.splitlines())
    sheet = "\n".join(",".join([*row[:3], row[3].split(" - ")[0], *row[7:]]) for row in rows)
    assert "draft" in scored(sheet, FOUR).flags["4"]


def test_groups_in_another_language(scored):
    head, *rows = (line.split(";") for line in GERMAN.splitlines())
    lines = zip([head, *rows], ["Gruppe", "X", "X", "Y", "Y"], strict=True)
    sheet = "\n".join(";".join([*row[:7], group, *row[7:]]) for row, group in lines)
    run = scored(sheet, [work("3", 70, "X", platform="moodle")])
    assert run.scores == {"1": 70, "2": 70, "3": None, "4": None}


@pytest.mark.parametrize("scale", ["nein ja", '"1\n2\n3"'])
def test_a_scale_is_refused_in_any_language(roster_of, scale):
    with pytest.raises(UsageError, match="not on a scale"):
        roster_of(GERMAN.replace(";;10,00;", f";{'2' if '2' in scale else ''};{scale};"))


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


CANVAS = (
    "Student,ID,SIS Login ID,Section,Notes,HW\nPoints Possible,,,,,10\nA,1,a,S,,N/A\nB,2,b,S,,\n"
)


@pytest.mark.parametrize("choice", ["", "hw"])
def test_canvas_with_a_bare_title_and_a_student_who_is_not_assigned(scored, choice):
    run = scored(CANVAS, FOUR[:2], canvas_assignment=choice)
    assert [row[-1] for row in upload(run)] == ["HW", "10.00", "10"]
    assert run.flags == {"1": "Not assigned in Canvas, so the upload leaves this student alone."}


def test_anonymous_canvas_marks_cannot_be_imported(scored):
    download = [work("x7Kq2", platform="canvas")]
    hidden = scored(CANVAS.replace("S,,\n", "S,,N/A\n"), download)
    assert hidden.results.upload is None
    for run in (hidden, scored(CANVAS, download), scored(None, download)):
        assert run.warnings.count("Canvas cannot import") == 1 and run.scores["x7Kq2"] == 100


def test_blackboard(scored):
    run = scored(BLACKBOARD, [work("zoe_s", 75, platform="blackboard"), work("0078", 50)])
    assert upload(run) == [
        ["Username", "Homework 1 [Total Pts: 20 Score] |5512"],
        ["two", "10"],
        ["zoe_s", "15"],
    ]
    assert run.flags == {"two": "The upload replaces the earlier mark 11.00."}
    assert [s.name for s in run.results.students] == ["Two Sample", "Zoë Sample"]


def test_blackboard_in_another_language_and_not_in_points(roster_of):
    roster = roster_of(
        "Apellidos,Nombre,Usuario,T1 [Puntos totales: 20 Puntos] |5\nOne,Sample,s1,\n"
    )
    assert (roster.students[0].id, roster.students[0].name) == ("s1", "Sample One")
    assert (roster.upload.head[0][0], roster.upload.max_score) == ("Usuario", 20)
    with pytest.raises(UsageError, match="primary display"):
        roster_of(BLACKBOARD.replace(": 20 Score", ": 20 Percentage"))


def from_brightspace(id_, name, mark=100):
    return work(id_, mark, name, platform="brightspace")


@pytest.mark.parametrize("name", ["Zoë Sample", "SAMPLE, Zoe\u0308", "zoe Zoë Sample"])
def test_brightspace_goes_by_name_and_never_by_its_number(scored, name):
    run = scored(BRIGHTSPACE, [from_brightspace("0078", name, 75)])
    column = "Homework 1 Points Grade <Numeric MaxPoints:20 Weight:5>"
    assert upload(run) == [
        ["Username", "OrgDefinedId", column, "End-of-Line Indicator"],
        ["#zoe", "#0077", "15", "#"],
    ]
    assert not run.flags


def test_brightspace_namesakes_are_flagged_until_the_staff_say(scored):
    roster = BRIGHTSPACE.replace("Two", "Zoë")
    download = [from_brightspace("41", "Zoë Sample", 75), from_brightspace("42", "Zoë Sample", 50)]
    for handed_in in (download[:1], download):
        run = scored(roster, handed_in)
        assert (run.scores["zoe"], run.scores["two"], run.scores["41"]) == (None, None, 75)
        assert "Is it zoe or two? Put 41 in the column `alias`" in run.flags["41"]
        assert "41 may be this student's" in run.flags["two"]
    roster = roster.replace("Indicator", "Indicator,alias").replace("11,#", "11,#,42")
    assert scored(roster, download).scores == {"zoe": 75, "two": 50}


def test_a_username_in_a_brightspace_download_tells_namesakes_apart(scored):
    run = scored(BRIGHTSPACE.replace("Two", "Zoë"), [from_brightspace("two", "Zoë Sample", 55)])
    assert run.scores == {"zoe": None, "two": 55} and not run.flags


def test_two_brightspace_users_with_one_students_name_are_flagged(scored):
    run = scored(BRIGHTSPACE, [from_brightspace(id_, "Two Sample") for id_ in ("41", "42")])
    assert run.scores["two"] is None and run.flags.keys() == {"41", "42", "two"}
