from dataclasses import replace

import chess
import pytest

import tabiya
from tabiya.structures.builder import atlas


def with_colours_reversed(game):
    """The same game, in which Black moves first."""
    moves = map(chess.Move.from_uci, game.moves)
    return replace(
        game,
        fen=chess.Board().mirror().fen(),
        moves=tuple(
            chess.Move(move.from_square ^ 56, move.to_square ^ 56, move.promotion).uci() for move in moves
        ),
        key_ply=game.key_ply + 1,
        reversed=True,
        plans=tuple(
            replace(played, plan=played.plan.mirrored(), plies=tuple(ply + 1 for ply in played.plies))
            for played in game.plans
        ),
    )


@pytest.fixture(scope="session")
def awkward_name():
    return '</script><img src=x> "Ø\\" {1} [%cal Ga1a2]'


@pytest.fixture(scope="session")
def book(awkward_name):
    """The sample's atlas. In chapter 1, game 1 has an awkward player, and game 2 is game 1 reversed."""
    found = atlas(tabiya.sample_games())
    first, *others = found[0].model_games
    first = replace(first, tags=first.tags | {"White": awkward_name, "Event": "two\nlines", "a column": "x"})
    chapter = replace(found[0], model_games=(first, with_colours_reversed(first), *others))
    return replace(found, structures=(chapter, *found[1:]))
