"""One assignment on a Canvas site, through canvasapi. Every reply is checked for its shape."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
import requests
from canvasapi.course import Course
from canvasapi.exceptions import CanvasException, InvalidAccessToken
from canvasapi.requester import Requester
from canvasapi.submission import Submission
from canvasapi.upload import Uploader

from autograder.model.errors import UsageError
from autograder.platforms.canvas.http import session_for

TOKEN = "CANVAS_TOKEN"
ADDRESS = re.compile(
    r"(?P<site>https://[\w.-]+(?::\d+)?|http://(?:127\.0\.0\.1|localhost)(?::\d+)?)"
    r"/courses/(?P<course>\d+)(?:/assignments/(?P<assignment>\d+))?(?:[/?#].*)?"
)
Time = Annotated[datetime, msgspec.Meta(tz=True)]


class CanvasFailed(Exception):
    """One exchange failed. The message holds no token and no signed address."""


class Attachment(msgspec.Struct):
    id: int
    display_name: str
    size: int = 0
    url: str = ""


class Attempt(msgspec.Struct):
    submitted_at: Time | None = None
    attachments: list[Attachment] = []


class User(msgspec.Struct):
    name: str = ""
    sis_user_id: str | None = None
    login_id: str | None = None


class Group(msgspec.Struct):
    id: int | None = None
    name: str | None = None


class Comment(msgspec.Struct):
    id: int
    author_id: int | None = None
    comment: str | None = None


class CanvasStudent(Attempt, kw_only=True):
    """Canvas's `Submission`: one student's last attempt, mark and comments, even with no work."""

    user_id: int
    user: User = msgspec.field(default_factory=User)
    group: Group = msgspec.field(default_factory=Group)
    excused: bool | None = None
    late: bool = False
    late_policy_status: str | None = None
    cached_due_date: Time | None = None  # this student's own deadline
    entered_score: float | None = None  # before Canvas's late policy
    submission_history: list[Attempt] = []
    submission_comments: list[Comment] = []


class Details(msgspec.Struct):
    id: int
    name: str
    points_possible: float | None = None
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = None


class CanvasAssignment:
    def __init__(self, url: str, wanted: str) -> None:
        """`url` is an assignment's or its course's, and `wanted` is `canvas_assignment`."""
        if not (match := ADDRESS.fullmatch(url.strip().lower())):
            example = "https://canvas.example.edu/courses/12/assignments/345"
            raise UsageError(f"--canvas takes the address of the assignment's page, like {example}")
        self._token = os.environ.get(TOKEN, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise UsageError(f"set {TOKEN} to an access token, from Account, Settings in Canvas")
        site = match["site"].removesuffix(":443")
        self._requester = Requester(site, "")
        self._requester._session = session_for(site, self._token)
        self._course = Course(self._requester, {"id": int(match["course"])})
        with self._exchange(UsageError):
            self._assignment = self._find(match["assignment"], wanted)
            self.details = msgspec.convert(self._assignment, Details, from_attributes=True)
        self.url = f"{site}/courses/{self._course.id}/assignments/{self.details.id}"

    def _find(self, id_: str | None, wanted: str) -> Any:
        known = [self._course.get_assignment(id_)] if id_ else list(self._course.get_assignments())
        found = [each for each in known if _is_called(each, wanted) or (id_ and not wanted)]
        if len(found) == 1:
            return found[0]
        titles = ", ".join(f"'{each.name} ({each.id})'" for each in known) or "it has none"
        if id_:
            raise UsageError(f"--canvas names {titles}, but this homework is for {wanted!r}")
        raise UsageError(
            "give --canvas the assignment's own address, or set `canvas_assignment` "
            f"to one of the course's: {titles}"
        )

    def page_of(self, student: CanvasStudent) -> str:
        return f"{self.url}/submissions/{student.user_id}"

    def students(self, *include: str) -> list[CanvasStudent]:
        with self._exchange(UsageError):
            listed = list(self._assignment.get_submissions(include=["user", *include]))
            students = msgspec.convert(listed, list[CanvasStudent], from_attributes=True)
        if not students:
            raise UsageError(f"Canvas lists no student for {self.details.name!r}. Is it published?")
        return students

    def groups_marked_together(self) -> list[list[int]]:
        """The members of each group in which Canvas gives one member's mark to all."""
        category = self.details.group_category_id
        if not category or self.details.grade_group_students_individually:
            return []
        with self._exchange(UsageError):
            groups = [g for g in self._course.get_groups() if g.group_category_id == category]
            return [[user.id for user in group.get_users()] for group in groups]

    def download(self, file: Attachment) -> Iterator[bytes]:
        """canvasapi's own download would hold a reply of any size in memory."""
        with self._exchange(), self._requester._session.get(file.url, stream=True) as reply:
            if not reply.ok:
                raise CanvasException(f"status code {reply.status_code} for a file")
            size = 0
            for chunk in reply.iter_content(2**16):
                if (size := size + len(chunk)) > file.size:
                    break
                yield chunk
            if size != file.size:
                raise CanvasException("a file arrived with the wrong size")

    def upload_for_comment(self, user_id: int, name: str, data: bytes) -> int:
        """Returns the file's id. The student sees it only once a comment names that id."""
        assignment = f"courses/{self._course.id}/assignments/{self.details.id}"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_bytes(data)
            endpoint = f"{assignment}/submissions/{user_id}/comments/files"
            with self._exchange():
                return int(Uploader(self._requester, endpoint, Path(folder, name)).start()[1]["id"])

    def update(self, user_id: int, **changes: object) -> None:
        ids = {"course_id": self._course.id, "assignment_id": self.details.id, "user_id": user_id}
        with self._exchange():
            saved = Submission(self._requester, ids).edit(**changes)
            if not hasattr(saved, "id"):
                raise CanvasException("it did not confirm the change")

    @contextmanager
    def _exchange(self, failure: type[Exception] = CanvasFailed) -> Iterator[None]:
        try:
            yield
        except InvalidAccessToken:
            raise UsageError(f"Canvas does not accept the token in {TOKEN}") from None
        except CanvasException as error:
            said = " ".join(str(error).replace(self._token, "***").split())[:200]
            raise failure(f"Canvas failed ({said}).") from None
        # canvasapi does not check replies, so an empty or odd one ends in any of these.
        except (ValueError, TypeError, LookupError, AttributeError):
            raise failure("Canvas sent a reply that is empty or cannot be read.") from None
        except requests.RequestException as error:
            raise failure(f"Canvas could not be reached ({type(error).__name__}).") from None


def _is_called(assignment: Any, wanted: str) -> bool:
    names = [str(assignment.id), assignment.name, f"{assignment.name} ({assignment.id})"]
    return wanted.casefold().split() in [name.casefold().split() for name in names]
