"""Pushes each student's feedback to a branch of their own repository, if that is private."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from urllib.parse import urlsplit

import requests

from autograder.model.errors import Refused
from autograder.model.results import Results, StudentResult
from autograder.platforms.git.commands import (
    FEEDBACK_TRAILER,
    STAFF,
    Git,
    github_server,
    in_parallel,
    origin_of,
    require_git,
    scratch_copy,
)
from autograder.platforms.outcome import Outcome, not_ready
from autograder.report.markdown import feedback

TOKEN = "PUBLISH_TOKEN"
# The second is for a student who has a `feedback` of their own, as GitHub Classroom makes.
BRANCHES = ("feedback", "autograder-feedback")
IDENTITY = [word for key, value in STAFF.items() for word in ("-c", f"{key}={value}")]
TIMEOUT_SECONDS = 15
SSH = re.compile(r"ssh://(?:[^/]*@)?([^/:]+)(?::\d*)?/(.+)|(?:[^/]*@)?([^/:]{2,}):(?!//)/?(.+)")
REFUSALS = (401, 403, 404)  # how a host says that the asker may not see a repository


def publish(
    results: Results, repos: dict[str, str], *, send: bool, assume_private: bool
) -> Iterator[Outcome]:
    """Yield what happens to each student, or would happen.

    `repos` has the roster's URL for each id. A member with none uses their group's.
    """
    require_git()
    teams = {s.id: s.team for s in results.students}
    team_repos = {teams[id_]: url for id_, url in repos.items() if id_ in teams}
    # Who can read each repository, by the roster as it is now and as it was for `collect`.
    owners = defaultdict(list)
    for id_, url in repos.items():
        owners[origin_of(url)].append(id_)
    for student in results.students:
        owners[student.origin].append(student.id)
    readers = defaultdict(list)
    for student in results.students:
        team = teams[student.id]
        url = repos.get(student.id) or team_repos.get(team, "")
        if not url:
            yield Outcome(student.id, "held back", "The roster has no `repo` for this student.")
        elif strangers := [id_ for id_ in owners[origin_of(url)] if teams.get(id_) != team]:
            why = f"That `repo` is or was {strangers[0]}'s, who was not graded in the same group."
            yield Outcome(student.id, "failed", why)
        else:
            readers[origin_of(url)].append((url, student))
    deliver = partial(_deliver, results, send=send, assume_private=assume_private)
    for outcomes in in_parallel(deliver, readers.values()):
        yield from outcomes


def _deliver(
    results: Results, readers: list[tuple[str, StudentResult]], *, send: bool, assume_private: bool
) -> list[Outcome]:
    """Send one page to one repository, for all the students who share it."""
    members = [student for _, student in readers]
    outcome = Outcome("", "held back", next(filter(None, map(not_ready, members)), ""))
    if not outcome.detail:
        name = f"{results.homework or 'README'}.md"
        try:
            with scratch_copy(readers[0][0], TOKEN) as git:
                _check_private(git.url, assume_private=assume_private)
                branch = _push(git, name, feedback(members, results), send=send)
            sent = Outcome("", "sent", f"{name} on {branch} in {git.url}")
            outcome = sent if branch else Outcome("", "unchanged")
        except NoAnswer as error:
            why = (
                f"The host did not say whether the repository is private ({error}). "
                "Try again, or give --assume-private if you know that it is."
            )
            outcome = Outcome("", "held back", why)
        except Refused as error:
            outcome = Outcome("", "failed", str(error))
    return [outcome._replace(id=member.id) for member in members]


def _push(git: Git, name: str, page: str, *, send: bool) -> str:
    """Commit the page, and return its branch, or "" if it was there already."""
    git.run("init", "--quiet", "--bare", "--template=")
    branch, parent = _choose_branch(git)
    if parent:
        git.run("read-tree", parent)
    before = git.run("write-tree").strip()
    blob = git.run("hash-object", "-w", "--stdin", text=page).strip()
    git.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}")
    tree = git.run("write-tree").strip()
    if tree == before:
        return ""
    if send:
        message = f"Return the feedback in {name}\n\n{FEEDBACK_TRAILER}\n"
        parents = ["-p", parent] if parent else []
        commit = git.run(*IDENTITY, "commit-tree", *parents, tree, text=message).strip()
        target = f"{commit}:refs/heads/{branch}"
        git.run("push", "--quiet", "--", git.url, target, failure="did not accept the feedback")
    return branch


def _choose_branch(git: Git) -> tuple[str, str]:
    """Return the first of BRANCHES that is free or ends in a commit of ours, and that commit."""
    listed = git.run("ls-remote", "--heads", "--", git.url, failure="cannot be reached")
    taken = [line.partition("\trefs/heads/")[2] for line in listed.splitlines()]
    if not taken:
        raise Refused("The repository is empty, and the feedback would become its default branch.")
    for branch in BRANCHES:
        if branch in taken:
            git.run("fetch", "--quiet", "--depth=1", "--", git.url, f"refs/heads/{branch}")
            commit, *message = git.run("log", "--format=%H%n%B", "FETCH_HEAD").splitlines()
            if FEEDBACK_TRAILER in message:
                return branch, commit
        elif not any(name.partition("/")[0].lower() == branch for name in taken):
            return branch, ""
    raise Refused(f"The student has work of their own on both {' and '.join(BRANCHES)}.")


# Who can read a repository. Only an answer from its host counts, and silence is not one.


class NoAnswer(Exception):
    """The host could not be asked, or did not say. The message is the cause."""


class _Stranger(requests.Session):
    def rebuild_auth(self, prepared_request: object, response: object) -> None:
        """Add no login after a redirect, where requests would look in ~/.netrc again."""


def _check_private(url: str, *, assume_private: bool) -> None:
    try:
        found = visibility(url, os.environ.get(TOKEN, "").strip())
    except NoAnswer:
        if assume_private:
            return
        raise
    if found != "private":
        raise Refused(f"The repository is {found}. Ask the student to make it private.")


def visibility(url: str, token: str) -> str:
    """Return "private", "internal" or "public", or raise NoAnswer. `token` is for GitHub."""
    address = web_address(url)
    if not address:  # a folder has no host, and the git protocol has no logins
        return "public" if url.lower().startswith("git://") else "private"
    try:
        # A refusal is checked again with the token, since an internal repository refuses too.
        if _anyone_can_clone(address):
            return "public"
        cause = ""
    except NoAnswer as error:
        cause = str(error)
    if answer := _ask_github(address, token):
        return answer
    if cause:
        raise NoAnswer(cause)
    return "private"


def web_address(url: str) -> str:
    """Return where the repository would be on its host's website, or "" if it has no host."""
    if url.lower().startswith(("http://", "https://")):
        return url
    ssh = SSH.fullmatch(url)
    return f"https://{ssh[1] or ssh[3]}/{ssh[2] or ssh[4]}" if ssh else ""


def _anyone_can_clone(address: str) -> bool:
    """Begin a clone as a stranger would. Git itself would log in, so it cannot ask."""
    try:
        with (
            _Stranger() as session,
            session.get(
                f"{address.rstrip('/')}/info/refs?service=git-upload-pack",
                headers={"User-Agent": "git/2 (autograder)"},
                auth=lambda request: request,  # or requests would take a login from ~/.netrc
                timeout=TIMEOUT_SECONDS,
                stream=True,
            ) as reply,
        ):
            is_page = "html" in reply.headers.get("Content-Type", "")
            if is_page and (reply.ok or reply.status_code == 403):
                # A firewall or a check for robots sends such a page for a public repository too.
                raise NoAnswer("a web page came instead")
            if reply.ok or reply.status_code in REFUSALS:
                return reply.ok
            raise NoAnswer(f"status code {reply.status_code}")
    except requests.RequestException as error:
        raise NoAnswer(type(error).__name__) from None


def _ask_github(address: str, token: str) -> str:
    """Return the visibility that GitHub's API gives, or "" if this token cannot tell."""
    server, place = github_server(), urlsplit(address)
    host = place.netloc.lower().removeprefix("www.").removeprefix("ssh.")
    if not token or host != urlsplit(server).netloc.lower():
        return ""
    usual_api = "https://api.github.com" if host == "github.com" else f"{server}/api/v3"
    api = os.environ.get("GITHUB_API_URL", usual_api)

    def with_token(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    name = place.path.strip("/").removesuffix(".git")
    try:
        reply = requests.get(f"{api}/repos/{name}", auth=with_token, timeout=TIMEOUT_SECONDS)
        if reply.status_code in REFUSALS and reply.headers.get("X-RateLimit-Remaining") != "0":
            return ""
        reply.raise_for_status()
        # Its `private` is true of an internal repository too, which a whole enterprise can read.
        return str(reply.json()["visibility"])
    except (ValueError, TypeError, KeyError, requests.RequestException) as error:
        raise NoAnswer(f"{type(error).__name__} from GitHub's API") from None
