"""Asks a git host who can read a repository. Only an answer counts, and silence is not one."""

import os
import re
from urllib.parse import urlsplit

import requests

from autograder.platforms.git.commands import github_server

TIMEOUT_SECONDS = 15
SSH = re.compile(r"ssh://(?:[^/]*@)?([^/:]+)(?::\d*)?/(.+)|(?:[^/]*@)?([^/:]{2,}):(?!//)/?(.+)")
REFUSALS = (401, 403, 404)  # how a host says that the asker may not see a repository


class NoAnswer(Exception):
    """The host could not be asked, or did not say. The message is the cause."""


class _Stranger(requests.Session):
    def rebuild_auth(self, prepared_request: object, response: object) -> None:
        """Add no login after a redirect, where requests would look in ~/.netrc again."""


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
            if reply.ok:  # with a list of branches, or else with a page that asks for a login
                return "html" not in reply.headers.get("Content-Type", "")
            if reply.status_code in REFUSALS:
                return False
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
