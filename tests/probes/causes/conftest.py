import pytest

import tabiya


@pytest.fixture(scope="session")
def positions():
    return tabiya.sample_positions(tabiya.sample_games(), 1200)
