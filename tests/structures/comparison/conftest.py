import pytest

import tabiya


@pytest.fixture(scope="session")
def model_name():
    return '</script><img src=x> "Ø" $x$'


@pytest.fixture(scope="session")
def tables():
    """People are two thirds of the sample. One model plays like them, and one never plays e2-e4."""
    games = tabiya.sample_games().table()
    rows = range(len(games))
    without_e4 = [row for row in rows if "e2e4" not in map(str, games.moves(row))]
    return {
        "people": games.take([row for row in rows if row % 3]),
        "alike": games.take(rows[::3]),
        "narrow": games.take(without_e4),
    }


@pytest.fixture(scope="session")
def comparison(tables, model_name):
    models = {"alike": tables["alike"], model_name: tables["narrow"]}
    return tabiya.compare_atlases(tables["people"], models, moves=21, structures=12)
