"""The feedback pages, laid out as Moodle's upload of feedback files wants them."""

import re
from collections import defaultdict

from autograder.model.results import Results
from autograder.model.submission import Files
from autograder.report.feedback import group_page


def feedback_files(results: Results, pages: dict[str, bytes], work: dict[str, Files]) -> Files:
    """`pages` and `work` are by student."""
    students = [
        student
        for student in results.students
        if student.upload_row and (student.score is not None or student.status == "refused")
    ]
    if not any(student.group_folder for student in results.students):
        return {_path(s.download_name or s.name, s.id): pages[s.id] for s in students}
    # In a group assignment Moodle reads every number as a group's, so each group gets one page.
    groups = defaultdict(list)
    for member in students:
        name, _, number = member.group_folder.rpartition("_")
        if number.isdecimal():
            groups[_path(name, number)].append(member)
    return {
        path: group_page(members, work.get(members[0].id, {}), results)
        for path, members in groups.items()
    }


def _path(name: str, number: str) -> str:
    """Moodle splits the folder's name at underscores, and goes by the number alone."""
    name = re.sub(r'[_/\\<>:"|?*\x00-\x1f]', " ", name)[:70].lstrip(" .~")
    return f"{name or 'Participant'}_{number}_assignsubmission_file_/feedback.html"
