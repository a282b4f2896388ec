import pytest

from tests.support.household import Home


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "site")
