"""A game and its copy with another move order fall on the same side of a held-out split."""

from pathlib import Path

import pytest

import tabiya
from tabiya.rewards.teachers import Teacher


@pytest.fixture
def copies(cli):
    """Sixteen pairs, each with its own last pawn move."""
    lasts = [f"{file}{rank}" for file in "abgh" for rank in "34"]
    orders = "1. d4 {} 2. e4 e6 3. {} *\n\n", "1. e4 e6 2. d4 {} 3. {} *\n\n"
    games = [order.format(reply, last) for reply in ("d6", "c6") for last in lasts for order in orders]
    Path("g.pgn").write_text("".join(games))
    return tabiya.read_games("g.pgn")


def test_a_teacher_keeps_copies_together(copies):
    learned, held_out = (set(part.rows // 2) for part in Teacher.of(copies).split(0.5, seed=0))
    assert learned and held_out and learned | held_out == set(range(16)) and not learned & held_out


@pytest.mark.parametrize("seed", range(6))
def test_narrating_holds_out_whole_pairs(cli, copies, seed):
    cli("belief", "narrate", "g.pgn", "--holdout", 0.01, "--seed", seed, "-o", "run")
    held_out = Path("run/held-out.txt").read_text(encoding="utf-8").strip().split("\n\n")
    assert len(held_out) % 2 == 0
