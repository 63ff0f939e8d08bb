import csv
import io

import pytest


@pytest.fixture(scope="session")
def csv_rows():
    return lambda path: list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"))))
