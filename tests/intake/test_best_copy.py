"""Which copy counts. Here a file's text says what it scores, so no sandbox is needed."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from autograder.engine.marking.best_copy import grade_best_copy
from autograder.model.flags import flag
from autograder.model.results import QuestionResult, StudentResult
from autograder.model.submission import Copy, Work
from tests.small_assignment import COURSE

FIRST = {"shapes": "area", "word_games": "shout"}


def work_of(doubts=(), **copies):
    """Each copy is the mark out of 10 that its module gives, or its files."""
    made = {
        part: [
            Copy(f"{n}/{part}.py", each if isinstance(each, dict) else {f"{part}.py": b"%d" % each})
            for n, each in enumerate(listed)
        ]
        for part, listed in copies.items()
    }
    files = {path: data for each in made.values() for path, data in each[0].files.items()}
    return Work(files, doubts=list(doubts), copies=made)


def graded(work, calls=None, course=COURSE):
    def mark(files, parts, give_up_at):
        (calls if calls is not None else []).append(parts)
        texts = {part: files.get(f"{part}.py", b"0") for part in parts}
        if b"crash" in texts.values():
            return StudentResult("a", "error")
        scores = {p: int(files.get(text.decode(), text)) for p, text in texts.items()}
        questions = {FIRST[part]: QuestionResult(scores[part], 10, "wrong") for part in parts}
        total = sum(scores.values())
        return StudentResult("a", "graded", total, total, questions=questions)

    return grade_best_copy(work, course, mark)


SCORES = st.lists(st.integers(0, 10), min_size=1, max_size=5)


@given(SCORES, SCORES)
def test_each_part_gets_its_best_copy_and_the_student_is_told(shapes, word_games):
    result, files = graded(work_of(shapes=shapes, word_games=word_games))
    assert result.score == max(shapes) + max(word_games)
    assert files == {"shapes.py": b"%d" % max(shapes), "word_games.py": b"%d" % max(word_games)}
    named = re.findall(r"For shapes, (\d)/", " ".join(result.notes))
    assert named == ([str(shapes.index(max(shapes)))] if len(shapes) > 1 else [])


@pytest.mark.parametrize(("shapes", "word_games"), [([3], [5]), ([10, 3, 4], [10])])
def test_one_copy_or_a_right_first_copy_is_marked_once(shapes, word_games):
    graded(work_of(shapes=shapes, word_games=word_games), calls := [])
    assert calls == [COURSE.parts]


def test_a_right_version_beside_a_draft_is_found_in_one_step():
    result, _ = graded(work_of(shapes=[2, 10], word_games=[3, 10]), calls := [])
    assert (result.score, calls) == (20, [COURSE.parts, COURSE.parts])


def test_parts_keep_their_own_helpers_of_one_name():
    shapes = {"shapes.py": b"mine.py", "mine.py": b"9"}
    words = {"word_games.py": b"mine.py", "mine.py": b"4"}
    assert graded(work_of(shapes=[2, shapes], word_games=[words])).result.score == 13


@pytest.mark.parametrize(("score", "flags"), [(10, []), (9, ["Not read: a.7z"])])
def test_a_doubt_is_a_note_and_is_flagged_if_marks_were_lost(score, flags):
    result, _ = graded(work_of([flag("not-read", reason="a.7z")], shapes=[score], word_games=[10]))
    assert (result.notes, result.flags) == (["Not read: a.7z"], flags)


def test_the_graders_failure_on_a_copy_is_never_a_lower_mark():
    assert graded(work_of(shapes=[3, {"shapes.py": b"crash"}])).result.status == "error"


def test_a_copy_that_cannot_be_graded_does_not_matter_beside_one_that_is_forgiven():
    def mark(files, parts, give_up_at):
        if files["shapes.py"] == b"crash":
            return StudentResult("a", "error")
        score = 10 if give_up_at else 3  # it takes a second chance
        questions = {"area": QuestionResult(score, 10, "right")}
        return StudentResult("a", "graded", score, score, questions=questions)

    work = work_of(shapes=[10, {"shapes.py": b"crash"}])
    assert grade_best_copy(work, COURSE, mark).result.score == 10


def test_only_the_courses_parts_are_marked():
    result, _ = graded(Work({"shapes.py": b"7"}), course=replace(COURSE, parts=["shapes"]))
    assert list(result.questions) == ["area"]
