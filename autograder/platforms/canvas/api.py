"""One assignment on a Canvas site, through its REST API. Every reply is checked for its shape."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import msgspec
import requests
from requests.adapters import HTTPAdapter

from autograder.model.errors import UsageError

TOKEN = "CANVAS_TOKEN"
ADDRESS = re.compile(
    r"(?P<site>https://[\w.-]+(?::\d+)?|http://(?:127\.0\.0\.1|localhost)(?::\d+)?)"
    r"/courses/(?P<course>\d+)(?:/assignments/(?P<assignment>\d+))?(?:[/?#].*)?"
)
TIMEOUT_SECONDS = 60
PAUSES: list[float] = [1, 2, 4, 8, 16]  # seconds before each retry
Time = Annotated[datetime, msgspec.Meta(tz=True)]
Reply = TypeVar("Reply")
CLEARED = ", lateness included"
# Feedback that is already published may say "version", and not whether lateness was cleared.
STAMP = re.compile(
    rf"\(autograder (?P<word>feedback|version) (?:(?P<homework>[\w-]+)/)?(?P<digest>\w+)"
    rf"(?P<cleared>{CLEARED})?\)$"
)


class CanvasFailed(Exception):
    """One exchange failed. The message holds no token and no signed address."""


class Identified(msgspec.Struct):
    id: int


class Attachment(Identified):
    display_name: str
    size: int | None = None
    url: str = ""


class Attempt(msgspec.Struct):
    attempt: int | None = None  # its number, from 1
    submitted_at: Time | None = None
    submission_type: str | None = None
    attachments: list[Attachment] = []

    @property
    def has_files(self) -> bool:
        """Say whether the student uploaded any. Canvas attaches its own screenshot to a link."""
        is_upload = self.submission_type in (None, "online_upload")
        return bool(self.submitted_at and self.attachments and is_upload)


class User(msgspec.Struct):
    name: str = ""
    sis_user_id: str | None = None
    login_id: str | None = None


class Group(msgspec.Struct):
    id: int | None = None
    name: str | None = None
    group_category_id: int | None = None


class Comment(Identified):
    author_id: int | None = None
    created_at: Time | None = None
    comment: str | None = None


class CanvasStudent(Attempt, kw_only=True):
    """Canvas's `Submission`: one student's last attempt, mark and comments, even with no work."""

    user_id: int
    user: User = msgspec.field(default_factory=User)
    group: Group = msgspec.field(default_factory=Group)
    excused: bool | None = None
    late: bool = False
    late_policy_status: str | None = None  # once set, it beats the times
    seconds_late_override: float | None = None  # what a person gave with the status "late"
    seconds_late: float | None = None  # the same, under that status
    cached_due_date: Time | None = None  # this student's own deadline
    entered_score: float | None = None
    score: float | None = None  # after Canvas's late policy
    submission_history: list[Attempt] = []
    submission_comments: list[Comment] = []

    @property
    def attempts_with_files(self) -> dict[datetime, Attempt]:
        """Return those attempts by their times, the last first."""
        by_time = {
            attempt.submitted_at: attempt
            for attempt in [*self.submission_history, self]
            if attempt.submitted_at and attempt.has_files
        }
        return {time: by_time[time] for time in sorted(by_time, reverse=True)}


class Details(Identified):
    name: str
    points_possible: float | None = None
    due_at: Time | None = None
    grading_type: str | None = None
    moderated_grading: bool | None = None
    grades_published: bool | None = None
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = None


class UploadTicket(msgspec.Struct):
    upload_url: str
    upload_params: dict[str, Any]


class CanvasAssignment:
    def __init__(self, url: str, wanted: str) -> None:
        """Look the assignment up by its or its course's `url`. `wanted` is `canvas_assignment`."""
        address = ADDRESS.fullmatch(url.strip().lower())
        if not address:
            example = "https://canvas.example.edu/courses/12/assignments/345"
            raise UsageError(f"--canvas takes the address of the assignment's page, like {example}")
        self._token = os.environ.get(TOKEN, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise UsageError(f"set {TOKEN} to an access token, from Account, Settings in Canvas")
        site = address["site"].removesuffix(":443")
        self._session = requests.Session()
        for scheme in ("https://", "http://"):
            self._session.mount(scheme, _Transport(site, self._token))
        course = f"courses/{int(address['course'])}"
        self._api = f"{site}/api/v1"
        self._course = f"{self._api}/{course}"
        with self._exchange(UsageError):
            self.details = self._find(address["assignment"], wanted)
        self.url = f"{site}/{course}/assignments/{self.details.id}"
        self._submissions = f"{self._course}/assignments/{self.details.id}/submissions"

    def page_of(self, student: CanvasStudent) -> str:
        return f"{self.url}/submissions/{student.user_id}"

    def students(self) -> list[CanvasStudent]:
        include = {"include[]": ["user", "group", "submission_history", "submission_comments"]}
        with self._exchange(UsageError):
            students = self._list(self._submissions, list[CanvasStudent], include)
        if not students:
            raise UsageError(f"Canvas lists no student for {self.details.name!r}. Is it published?")
        return students

    def groups_marked_together(self) -> list[list[int]]:
        """Return the active members of each group in which Canvas gives one's mark to all."""
        category = self.details.group_category_id
        if not category or self.details.grade_group_students_individually:
            return []
        members = []
        with self._exchange(UsageError):
            for group in self._list(f"{self._course}/groups", list[Group], {}):
                if group.group_category_id == category:
                    url = f"{self._api}/groups/{group.id}/users"
                    users = self._list(url, list[Identified], {"exclude_inactive": "true"})
                    members.append([user.id for user in users])
        return members

    def download(self, file: Attachment, limit: int) -> bytes:
        """Return a file's bytes, or the first few past `limit` if it has more."""
        data = bytearray()
        with self._exchange(), self._session.get(file.url, stream=True) as reply:
            if not reply.ok:
                raise CanvasFailed(f"status code {reply.status_code} for a file")
            for chunk in reply.iter_content(2**16):
                data += chunk
                if len(data) > limit:
                    break
            if file.size not in (None, len(data)):
                raise CanvasFailed("a file arrived with the wrong size")
        return bytes(data)

    def upload_for_comment(self, user_id: int, name: str, data: bytes) -> int:
        """Upload a file and return its id. The student sees it once a comment names that id."""
        with self._exchange():
            url = f"{self._submissions}/{user_id}/comments/files"
            reply = self._session.post(url, {"name": name, "size": len(data)})
            ticket = self._read(reply, UploadTicket)
            files = {"file": (name, data)}
            reply = self._session.post(ticket.upload_url, ticket.upload_params, files=files)
            if reply.status_code == 201 and not reply.content:  # it gave only the file's address
                reply = self._session.get(reply.headers.get("Location", ""))
            return self._read(reply, Identified).id

    def update(self, user_id: int, form: dict[str, str]) -> CanvasStudent:
        """Send changes to a student's submission, and return it as Canvas now holds it."""
        with self._exchange():
            url = f"{self._submissions}/{user_id}"
            reply = self._session.put(url, form | {"prefer_points_over_scheme": "true"})
            return self._read(reply, CanvasStudent)

    def _find(self, id_: str | None, wanted: str) -> Details:
        if id_:
            known = [self._read(self._session.get(f"{self._course}/assignments/{id_}"), Details)]
        else:
            known = self._list(f"{self._course}/assignments", list[Details], {})
        found = [
            details for details in known if _is_called(details, wanted) or (id_ and not wanted)
        ]
        if len(found) == 1:
            return found[0]
        titles = ", ".join(f"'{details.name} ({details.id})'" for details in known) or "it has none"
        if id_:
            raise UsageError(f"--canvas names {titles}, but this homework is for {wanted!r}")
        raise UsageError(
            "give --canvas the assignment's own address, or set `canvas_assignment` "
            f"to one of the course's: {titles}"
        )

    def _list(self, url: str, shape: type[list[Reply]], query: dict[str, Any]) -> list[Reply]:
        """Return the items of every page of a list."""
        reply = self._session.get(url, params=query | {"per_page": 100})
        items, visited = self._read(reply, shape), set()
        while next_url := reply.links.get("next", {}).get("url"):
            if next_url in visited:
                raise CanvasFailed("its list of pages never ends")
            visited.add(next_url)
            reply = self._session.get(next_url)
            items += self._read(reply, shape)
        return items

    def _read(self, reply: requests.Response, shape: type[Reply]) -> Reply:
        if reply.status_code == 401 and "WWW-Authenticate" in reply.headers:
            raise UsageError(f"Canvas does not accept the token in {TOKEN}")
        if not reply.ok:
            raise CanvasFailed(f"status code {reply.status_code} {reply.reason} {reply.text}")
        # Some file stores put this before JSON, so that no web page can run it as a script.
        return msgspec.json.decode(reply.content.removeprefix(b"while(1);"), type=shape)

    @contextmanager
    def _exchange(self, failure: type[Exception] = CanvasFailed) -> Iterator[None]:
        """Turn whatever goes wrong into `failure`, with a message that is safe to show."""
        try:
            yield
        except CanvasFailed as error:
            said = " ".join(str(error).replace(self._token, "***").split())[:200]
            raise failure(f"Canvas failed ({said}).") from None
        except (msgspec.MsgspecError, UnicodeError):
            raise failure("Canvas sent a reply that is empty or cannot be read.") from None
        except requests.RequestException as error:
            raise failure(f"Canvas could not be reached ({type(error).__name__}).") from None


class _Transport(HTTPAdapter):
    """Adds a time limit and retries to each request, and the token to those for Canvas alone.

    Each step of a redirect passes through here, so the token never reaches the file store.
    """

    def __init__(self, site: str, token: str) -> None:
        super().__init__()
        self._site, self._token = urlsplit(site)[:2], token

    def send(
        self, request: requests.PreparedRequest, *args: Any, **options: Any
    ) -> requests.Response:
        request.headers.pop("Authorization", None)
        if urlsplit(request.url or "")[:2] == self._site:
            request.headers["Authorization"] = f"Bearer {self._token}"
        options["timeout"] = TIMEOUT_SECONDS
        response = super().send(request, *args, **options)
        for pause in PAUSES:
            if not _is_worth_a_retry(request, response):
                break
            response.close()
            time.sleep(pause)
            response = super().send(request, *args, **options)
        return response


def _is_worth_a_retry(request: requests.PreparedRequest, response: requests.Response) -> bool:
    """Say whether to ask again. A write that met a server error may have been done already."""
    status = response.status_code
    throttled = status == 429 or (status == 403 and "Rate Limit Exceeded" in response.text)
    return throttled or (status >= 500 and request.method == "GET")


def _is_called(assignment: Details, wanted: str) -> bool:
    names = [str(assignment.id), assignment.name, f"{assignment.name} ({assignment.id})"]
    return wanted.casefold().split() in [name.casefold().split() for name in names]


# Each comment from `publish` ends in a stamp, so that Canvas itself says what was sent.


class Stamp(NamedTuple):
    homework: str
    digest: str  # of the page and the mark
    cleared: bool  # `publish` set this attempt's late status to None

    def __str__(self) -> str:
        label = f"{self.homework}/{self.digest}".lstrip("/")
        return f"(autograder feedback {label}{CLEARED if self.cleared else ''})"


class Ruling(NamedTuple):
    status: str  # "" if no person set one
    seconds_late: int | None  # if the status says


def last_stamp(student: CanvasStudent, classmates: set[int]) -> Stamp:
    """Return the stamp of the last feedback sent. A student may quote one, which does not count."""
    for comment in sorted(student.submission_comments, key=lambda comment: -comment.id):
        found = STAMP.search(comment.comment or "")
        if found and comment.author_id not in classmates:
            cleared = bool(found["cleared"]) or found["word"] == "version"
            if comment.created_at and student.submitted_at:  # a new attempt resets the status
                cleared = cleared and comment.created_at >= student.submitted_at
            return Stamp(found["homework"] or "", found["digest"], cleared)
    return Stamp("", "", cleared=False)


def ruling_on(student: CanvasStudent, stamp: Stamp) -> Ruling:
    """Return the late status that a person set, which the None that `publish` sets is not."""
    status = student.late_policy_status or ""
    if status == "none" and stamp.cleared:
        return Ruling("", None)
    if status == "late":  # 0 is what Canvas fills in when the person gives no delay
        seconds = int(student.seconds_late_override or student.seconds_late or 0)
        return Ruling(status, seconds or None)
    return Ruling(status, 0 if status in ("none", "extended") else None)
