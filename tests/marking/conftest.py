import pytest

from tests.engine import course_in
from tests.marking import stats


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    return course_in(tmp_path_factory.mktemp("stats"), stats.FILES)
