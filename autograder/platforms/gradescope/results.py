"""One student's result as Gradescope's results.json. Every text is marked as plain text."""

from autograder.model.results import QuestionResult, StudentResult

SECONDS = 540  # on the clock. By default Gradescope ends a run after 600, with a score of 0.
SEVERAL_COPIES = "You handed in several copies of a part. The one that scores most counts."
FORMATS = dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text")

Json = dict[str, object]


def gradescope_results(
    student: StudentResult, several_copies: bool = False, orders: dict[str, str] | None = None
) -> Json:
    """Return the file's contents. `orders` says of a metric if the leaderboard is to ascend."""
    results: Json = {**FORMATS, "stdout_visibility": "hidden"}
    if student.status == "error":
        # With no score, Gradescope reports a failed autograder and not a mark of 0.
        return results | {"output": "The grader failed. This is not a mark: tell the course staff."}
    tests = _about_the_files(student, several_copies)
    for name, result in student.questions.items():
        tests += _about_a_question(name, result)
    results |= {"score": student.raw_score or 0, "tests": tests}
    if student.metrics:
        results["leaderboard"] = [
            {"name": name, "value": value, "order": (orders or {}).get(name) or "desc"}
            for name, value in student.metrics.items()
        ]
    return results


def _about_the_files(student: StudentResult, several_copies: bool) -> list[Json]:
    # The notes hold no hidden input. But which copy was graded would tell which scores more.
    notes = [SEVERAL_COPIES] if several_copies else student.notes
    absent = [each.messages[0] for each in student.questions.values() if each.state == "missing"]
    problems = [*filter(None, [student.reason]), *dict.fromkeys(absent)]
    receipt: Json = {
        "name": "Your files",
        "status": "failed" if problems else "passed",
        "output": "\n".join([*problems, *notes, "Marks appear when they are published."]),
        "visibility": "visible",
    }
    held: Json = {"name": "Notes", "output": "\n".join(student.notes)}
    return [receipt, held | {"visibility": "after_published"}] if several_copies else [receipt]


def _about_a_question(name: str, result: QuestionResult) -> list[Json]:
    question: Json = {
        "name": name,
        "score": result.score,
        "max_score": result.max_score,
        "output": "\n\n".join(result.messages),
        "visibility": result.visibility or "after_published",
    }
    checks: list[Json] = [
        {
            "name": f"{name}: {check}",
            "status": "passed" if passed else "failed",
            "visibility": "visible",
        }
        for check, passed in result.visible_checks.items()
    ]
    return [question, *checks]
