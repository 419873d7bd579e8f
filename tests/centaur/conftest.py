import pytest

from tabiya.centaur import arena, matches


@pytest.fixture
def short_games(monkeypatch):
    """Every game is drawn after 16 plies, for tests in which it does not matter how games end."""
    for module in (arena, matches):
        monkeypatch.setattr(module, "MAX_PLIES", 16)
