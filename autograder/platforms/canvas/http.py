"""How requests reach Canvas: with the token for that host alone, time limits and retries.

canvasapi has none of these, and would send the token to whichever host serves a file.
"""

import time
from typing import Any
from urllib.parse import urlsplit

from requests import PreparedRequest, Response, Session
from requests.adapters import HTTPAdapter

TIMEOUT_SECONDS = 60
PAUSES: list[float] = [1, 2, 4, 8, 16]  # seconds before each further try


def session_for(site: str, token: str) -> Session:
    session = Session()
    for scheme in ("https://", "http://"):
        session.mount(scheme, _Transport(site, token))
    return session


class _Transport(HTTPAdapter):
    """Every request passes through here, and so does each step of a redirect."""

    def __init__(self, site: str, token: str) -> None:
        super().__init__()
        self._site, self._token = urlsplit(site)[:2], token

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        request.headers.pop("Authorization", None)
        if urlsplit(request.url or "")[:2] == self._site:
            request.headers["Authorization"] = f"Bearer {self._token}"
        options["timeout"] = TIMEOUT_SECONDS
        response = super().send(request, *args, **options)
        for pause in PAUSES:
            if not _worth_repeating(request, response):
                break
            response.close()
            time.sleep(pause)
            response = super().send(request, *args, **options)
        if response.status_code == 201 and "Location" in response.headers and not response.content:
            response.status_code = 303  # an upload may give only the address of the file's record
        return response


def _worth_repeating(request: PreparedRequest, response: Response) -> bool:
    """A write that met a server error may have been done, and would then be done twice."""
    status = response.status_code
    throttled = status == 429 or (status == 403 and "Rate Limit Exceeded" in response.text)
    return throttled or (status >= 500 and request.method == "GET")
