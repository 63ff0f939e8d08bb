"""The record of a run. results.json is this, and every writer needs only this."""

from typing import Literal

import msgspec


class QuestionResult(msgspec.Struct):
    score: float
    max_score: float
    state: Literal["right", "wrong", "not started", "missing"]
    messages: list[str] = []  # plain text, which may hold line breaks and the student's own words
    mistakes: list[str] = []


class StudentResult(msgspec.Struct):
    id: str
    status: Literal["graded", "missing", "refused", "error"]
    raw_score: float | None = None
    score: float | None = None
    reason: str = ""  # why the status is not "graded"
    notes: list[str] = []  # for the student and the staff: which files were read, what was skipped
    questions: dict[str, QuestionResult] = {}


class Results(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    max_score: float
    students: list[StudentResult]
