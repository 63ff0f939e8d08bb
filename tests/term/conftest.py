from typing import NamedTuple

import pytest

from autograder.cli import main
from autograder.remote import canvas_http
from tests.term.canvas_server import TOKEN, Canvas


class Run(NamedTuple):
    status: int
    said: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, from `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([*map(str, arguments)])
        said = "".join(capsys.readouterr())
        assert TOKEN not in said and "s3cret" not in said
        return Run(status, said)

    return run


@pytest.fixture
def canvas(monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(canvas_http, "PAUSES", [0, 0, 0])
    server = Canvas()
    for id_, name in enumerate(["Ada Sample", "Bo Example", "Cy Specimen"], 101):
        server.enrol(id_, name, sis_user_id=f"s{id_}", login_id=name.split()[0].lower())
    yield server
    server.close()
    assert not any(
        token for _, path, token in server.requests if "blobs" in path or "upload" in path
    )
