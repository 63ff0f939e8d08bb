"""One student's result as Gradescope's results.json. Every text is marked as plain text."""

from autograder.records.results import StudentResult


def gradescope_results(student: StudentResult) -> dict[str, object]:
    formats = dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text")
    results: dict[str, object] = {**formats, "stdout_visibility": "hidden"}
    if student.status == "error":
        # With no score, Gradescope reports a failed autograder and not a mark of 0.
        return results | {"output": "The grader failed. This is not a mark: tell the course staff."}

    # These notes were all made before the code saw a hidden input, so they can be shown at once.
    absent = [each.messages[0] for each in student.questions.values() if each.state == "missing"]
    problems = [*filter(None, [student.reason]), *dict.fromkeys(absent)]
    receipt = {
        "name": "Your files",
        "status": "failed" if problems else "passed",
        "output": "\n".join([*problems, *student.notes, "Marks appear when they are published."]),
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
    return results | {"score": student.raw_score or 0, "tests": [receipt, *questions]}
