"""One student's result as Gradescope's results.json. Every text is marked as plain text."""

from autograder.model.results import StudentResult

SEVERAL_COPIES = "You handed in several copies of a part. The one that scores most counts."


def gradescope_results(student: StudentResult, several_copies: bool = False) -> dict[str, object]:
    formats = dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text")
    results: dict[str, object] = {**formats, "stdout_visibility": "hidden"}
    if student.status == "error":
        # With no score, Gradescope reports a failed autograder and not a mark of 0.
        return results | {"output": "The grader failed. This is not a mark: tell the course staff."}

    # The notes hold no hidden input. But which copy was graded would tell which scores more.
    notes = [SEVERAL_COPIES] if several_copies else student.notes
    absent = [each.messages[0] for each in student.questions.values() if each.state == "missing"]
    problems = [*filter(None, [student.reason]), *dict.fromkeys(absent)]
    receipt = {
        "name": "Your files",
        "status": "failed" if problems else "passed",
        "output": "\n".join([*problems, *notes, "Marks appear when they are published."]),
        "visibility": "visible",
    }
    questions = [
        {
            "name": name,
            "score": result.score,
            "max_score": result.max_score,
            "output": "\n\n".join(result.messages),
            "visibility": "after_published",
        }
        for name, result in student.questions.items()
    ]
    held = {"name": "Notes", "output": "\n".join(student.notes), "visibility": "after_published"}
    tests = [receipt, *([held] if several_copies else []), *questions]
    return results | {"score": student.raw_score or 0, "tests": tests}
