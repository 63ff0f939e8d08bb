"""Asks a git host, as a stranger would, whether anyone can clone a repository."""

import re

import requests

from autograder.model.errors import Refused

TIMEOUT_SECONDS = 15
SSH = re.compile(r"ssh://(?:[^/]*@)?([^/:]+)(?::\d*)?/(.+)|(?:[^/]*@)?([^/:]{2,}):(?!//)/?(.+)")


class _Stranger(requests.Session):
    def rebuild_auth(self, prepared_request: object, response: object) -> None:
        """After a redirect, requests would look in ~/.netrc again."""


def is_public(url: str) -> bool:
    """It raises Refused if the host will not say. Git itself would log in, so it cannot ask."""
    if not (address := web_address(url)):
        return url.lower().startswith("git://")  # that protocol has no logins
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
            if reply.status_code != 429 and reply.status_code < 500:
                return reply.ok and "git-upload-pack" in reply.headers.get("Content-Type", "")
            cause = f"status code {reply.status_code}"
    except requests.RequestException as error:
        # A host that is reached by SSH need have no website.
        if address != url and isinstance(error, requests.ConnectionError):
            return False
        cause = type(error).__name__
    raise Refused(f"The repository cannot be reached to check that it is private ({cause}).")


def web_address(url: str) -> str:
    """Where the repository would be on its host's website, or "" if its URL names none."""
    if url.lower().startswith(("http://", "https://")):
        return url
    ssh = SSH.fullmatch(url)
    return f"https://{ssh[1] or ssh[3]}/{ssh[2] or ssh[4]}" if ssh else ""
