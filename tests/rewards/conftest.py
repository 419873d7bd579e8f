import pytest

import tabiya


@pytest.fixture(scope="session")
def teacher():
    return tabiya.Teacher.of(tabiya.sample_games())
