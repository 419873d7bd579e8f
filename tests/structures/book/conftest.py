from dataclasses import replace

import chess
import pytest

import tabiya
from tabiya.datasets.export import main_lines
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


@pytest.fixture(scope="session")
def career(tmp_path_factory):
    """Games in which Pupil plays the Benoni over ten years, every third time with the colours reversed."""
    games, texts = tabiya.sample_games().table(), []
    for number, line in enumerate(main_lines(games.take(range(240)))):
        moves = " ".join([word for word in line.split() if word[-1] != "."][:110])
        tags = {"White": f"Rival {number}", "Black": "Pupil", "Date": f"{2010 + number % 10}.??.??"}
        tags["Result"] = games.column("result")[number].as_py()
        if number % 3 == 0:
            moves = moves.translate(str.maketrans("12345678", "87654321"))
            tags |= {"White": "Pupil", "Black": tags["White"], "FEN": chess.Board().mirror().fen()}
            tags["Result"] = "-".join(tags["Result"].split("-")[::-1])
        header = "".join(f'[{name} "{value}"]\n' for name, value in tags.items())
        texts.append(f"{header}\n{moves} {tags['Result']}\n\n")
    path = tmp_path_factory.mktemp("career") / "career.pgn"
    path.write_text("".join(texts), "utf-8")
    return path


@pytest.fixture(scope="session")
def mixed(career):
    """An atlas whose chapters have games of both colours."""
    return atlas(tabiya.read_games(career), structures=3, min_games=10)


@pytest.fixture(scope="session")
def dossier(career):
    return atlas(tabiya.read_games(career, player="Pupil"), structures=3, min_games=10)
