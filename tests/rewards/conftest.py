import pytest

import tabiya


@pytest.fixture(scope="session")
def teacher():
    return tabiya.Teacher.of(tabiya.sample_games())


@pytest.fixture
def short_games(monkeypatch):
    """Agents learn from 256 steps at a time, and are scored on games that are cut off early."""
    monkeypatch.setattr("tabiya.rewards.agents.STEPS", 4)
    monkeypatch.setattr("tabiya.rewards.episodes.MAX_MOVES", 10)
