"""What ``discover_motifs`` adds to discovery: the library's names, and an engine's moves."""

from dataclasses import replace

import chess
import chess.pgn
import pytest
from planted_tactics import planted_games
from support import needs_program, needs_prolog, write_games

import tabiya
from tabiya.ccas.combinations.combination import Combination
from tabiya.ccas.combinations.page import general_first
from tabiya.errors import MissingDependencyError, TabiyaWarning
from tabiya.loading import motifs

FORK = "given x is no pawn; 1. X moves, X is safe, X threatens k, X threatens x; 1... any move; wins"
needs_stockfish = needs_program("stockfish")


@pytest.fixture
def no_prolog(monkeypatch):
    def missing():
        raise MissingDependencyError("SWI-Prolog is not installed.")

    monkeypatch.setattr(motifs.Rules, "read", missing)


def games_of(folder, games, name="games.pgn"):
    return tabiya.read_games(write_games(folder / name, games))


def resigned(result="1-0"):
    """Black is about to be mated on the back rank, and gives up. White's king tells the games apart."""
    for file in "abcdf":
        board = chess.Board("6k1/p4ppp/8/8/8/8/8/4R3 b - - 0 30")
        board.set_piece_at(chess.parse_square(f"{file}1"), chess.Piece.from_symbol("K"))
        board.push_san("a6")
        game = chess.pgn.Game.from_board(board)
        game.headers.update(White="Ann", Black="Ben", Result=result)
        yield game


@needs_prolog
def test_a_name_goes_to_the_motif_that_agrees_best_and_others_are_its_special_cases(tmp_path):
    games = games_of(tmp_path, [game for one in ("fork", "skewer") for game in planted_games(one, 10)])
    texts = [FORK, FORK.replace("X", "N"), "1. P promotes; wins"]
    matches = motifs.library_matches(
        list(map(Combination.parse, texts)), games.whole_games(), tabiya.Rules.read()
    )
    assert [match and (match.name, match.relation) for match in matches] == [
        ("fork", "same"),
        ("fork", "special case"),
        None,
    ]


def test_without_prolog_the_motifs_get_distinct_labels(no_prolog):
    with pytest.warns(TabiyaWarning, match="With SWI-Prolog installed"):
        found = tabiya.discover_motifs(tabiya.sample_games(), motifs=25)
    names = [motif.name for motif in found]
    assert len(set(names)) == 25 and not any(motif.known_as or "." in motif.name for motif in found)


def test_a_general_form_is_listed_above_its_special_cases():
    texts = ["1. N takes q; wins", "1. P promotes; wins", "1. X takes q; wins", "1. N takes x; wins"]
    places = general_first(list(map(Combination.parse, texts)))
    assert places == [(2, 0, []), (3, 0, []), (0, 1, [2, 3]), (1, 0, [])]
    by_kinds = ["1. R takes n", "given X outweighs x, x is no pawn; 1. X moves, X takes x"]
    assert general_first(list(map(Combination.parse, by_kinds))) == [(1, 0, []), (0, 1, [1])]


@pytest.mark.parametrize("colour", [None, "black"])
def test_a_players_motif_is_scored_for_the_player(tmp_path, no_prolog, colour):
    file = write_games(tmp_path / "forks.pgn", planted_games("fork", 20))
    found = tabiya.discover_motifs(tabiya.read_games(file, player="Winner", player_colour=colour), motifs=1)
    told = found[0].to_json()
    assert (told["score_for"], told["score"], told["wins"]) == ("Winner", 1, 10 if colour else 20)


def test_a_motif_of_black_is_scored_for_black(tmp_path, no_prolog):
    games = games_of(tmp_path, planted_games("fork", 20))
    found = tabiya.discover_motifs(games, motifs=1)
    blacks = replace(found[0].combination, side="black")
    motif = replace(found[0], combination=blacks, results=tabiya.find(games, blacks).results)
    results = replace(found, motifs=(motif,)).scored_for_players()[0].results
    assert (results.side, results.score, results.wins) == ("Black", 1, 10)


@needs_stockfish
def test_an_engine_plays_out_resigned_games_and_its_moves_are_marked(tmp_path, no_prolog):
    games = games_of(tmp_path, resigned())
    with pytest.raises(tabiya.EmptySelectionError):
        tabiya.discover_motifs(games)
    found = tabiya.discover_motifs(games, engine="stockfish", depth=4)
    mate = found[0]
    assert "rook mate" in mate.name
    assert mate.games == tabiya.find(games, mate.combination).games == 0
    assert {(each["moves"][0], each["engine_moves"]) for each in mate.to_json()["examples"]} == {("e1e8", 1)}
    found.save(tmp_path / "page.html")
    assert "The game ended with 30... a6. The moves after it are the engine" in (
        tmp_path / "page.html"
    ).read_text("utf-8")


@needs_stockfish
@pytest.mark.parametrize(("result", "minutes"), [("1/2-1/2", 1), ("0-1", 1), ("1-0", 0)])
def test_nothing_is_played_out_after_a_draw_a_loss_on_time_or_the_deadline(tmp_path, result, minutes):
    with pytest.raises(tabiya.EmptySelectionError):
        tabiya.discover_motifs(
            games_of(tmp_path, resigned(result)), engine="stockfish", depth=3 + minutes, minutes=minutes
        )


@needs_stockfish
def test_a_comparison_is_not_made_of_games_that_are_partly_played_out(tmp_path, no_prolog):
    forks = list(planted_games("fork", 30))
    for game in forks:
        game.headers["Result"] = "1-0"
    games, others = games_of(tmp_path, forks), games_of(tmp_path, planted_games("trade", 30), "others.pgn")
    with pytest.warns(TabiyaWarning, match="made without the engine"):
        found = tabiya.discover_motifs(games, others, motifs=1, engine="stockfish", depth=2, minutes=0)
    assert "engine" not in found.provenance and found[0].peculiarity.other_share == 0
