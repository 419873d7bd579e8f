"""Choosing positions by a concept, and turning colours, against python-chess."""

import chess
import numpy as np
import pytest

from tabiya.ccas.mining import rows as mining_rows
from tabiya.ccas.mining.miner import mine
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.search import find
from tabiya.concepts.trends import trend
from tabiya.datasets.filters import Plies
from tabiya.datasets.repeats import repeat_keys
from tabiya.datasets.sample import sample_positions
from tabiya.datasets.selections import read_games
from tabiya.errors import EmptySelectionError, InputError, TabiyaWarning
from tabiya.loading.names import as_stored, concepts_called, narrowed
from tabiya.structures.plans import ChessPlan
from tests.support import boards_of, needs_program, random_game, write_games

KING = Pattern.parse("[wK=e2]")
OTHER_RESULT = {"1-0": "0-1", "0-1": "1-0", "1/2-1/2": "1/2-1/2"}


@pytest.fixture(scope="module")
def played():
    games = [random_game(seed, 70) for seed in range(40)]
    for number, game in enumerate(games):
        white, black = ("Anna", f"Rival{number}") if number % 3 else (f"Rival{number}", "Anna")
        game.headers.update(
            White=white,
            Black=black,
            WhiteElo=str(2000 + number),
            BlackElo="2100",
            WhiteTitle="FM",
            Result=list(OTHER_RESULT)[number // 2 % 3],
        )
    return games


@pytest.fixture(scope="module")
def file(played, tmp_path_factory):
    path = tmp_path_factory.mktemp("where") / "games.pgn"
    write_games(path, played)
    return path


def plies_with_king(game, colour=chess.WHITE):
    square = chess.E2 if colour else chess.E7
    return [board.ply() for board in boards_of(game) if board.king(colour) == square]


def pairs(positions):
    return list(zip(positions.game.tolist(), positions.ply.tolist(), strict=True))


def pooled(played):
    """For each game that shows the king on either side: whether it is turned, and its plies as played."""
    for number, game in enumerate(played):
        white, black = plies_with_king(game), plies_with_king(game, chess.BLACK)
        if white or black:
            turned = min(black, default=999) < min(white, default=999)
            yield number, turned, black if turned else white


@pytest.mark.parametrize("when", ["holds", "first", "from-first"])
@pytest.mark.parametrize("move", [None, "10-20"])
def test_positions_are_those_where_it_holds(played, file, when, move):
    expected = []
    for number, game in enumerate(played):
        plies = plies_with_king(game)
        if plies and when != "holds":
            plies = plies[:1] if when == "first" else range(plies[0], game.end().ply() + 1)
        expected += [(number, ply) for ply in plies if not move or 19 <= ply <= 40]
    games = read_games(file).where(KING, when=when)
    assert expected and pairs(games.positions(move=move, turn="both")) == expected
    assert pairs(games.default_positions(Plies(move=move, turn="both"))) == expected
    assert pairs(sample_positions(games, 10**4, plies=Plies(move=move, turn="both"))) == expected


def test_a_concept_without_scan_and_several_concepts(played, file):
    class InCheck:
        id = name = "check"

        def evaluate(self, positions):
            return np.array([positions.board(index).is_check() for index in range(len(positions))])

        def mirrored(self):
            return self

        def to_json(self):
            return {"kind": "check"}

    expected = [
        (number, board.ply())
        for number, game in enumerate(played)
        for board in boards_of(game)
        if board.is_check() and (board.king(chess.WHITE) == chess.E2 or board.king(chess.BLACK) == chess.E7)
    ]
    games = read_games(file).where([KING, KING.mirrored()], InCheck())
    assert expected and pairs(games.positions()) == expected


def test_whole_games_are_those_in_which_it_occurs_as_played(played, file):
    whole = read_games(file).table()
    with pytest.warns(TabiyaWarning, match="none is turned"):
        table = read_games(file).where(KING, pool_colours=True).table()
    assert table.arrow.equals(whole.take([number for number, _, _ in pooled(played)]).arrow)
    showing = [number for number, game in enumerate(played) if plies_with_king(game)]
    assert read_games(file, limit=3).where(KING).table().ids.tolist() == showing[:3]


def test_pooling_turns_everything_together(played, file):
    cases = [(number, turned, ply) for number, turned, plies in pooled(played) for ply in plies]
    count = sum(turned for _, turned, _ in pooled(played))
    with pytest.warns(TabiyaWarning, match=f"Turned the colours of {count} of"):
        positions = read_games(file).where(KING, pool_colours=True).positions()
    assert count and pairs(positions) == [(number, ply + turned) for number, turned, ply in cases]
    assert positions.move_number.tolist() == [(ply + 1) // 2 for _, _, ply in cases]
    frame = positions.games.to_frame()
    for index, (number, turned, ply) in list(enumerate(cases))[::7]:
        game, tags, row = played[number], positions.tags(index), frame.iloc[positions.row[index]]
        board = positions.board(index, history=True)
        assert board.fen() == positions.fen(index)
        real = list(boards_of(game))[ply]
        assert board.epd() == (real.mirror() if turned else real).epd()
        for move in positions.later_moves(index):
            board.push(move)
        assert (board.mirror() if turned else board).epd() == game.end().board().epd()
        side, result = "Black" if turned else "White", game.headers["Result"]
        assert row["white"] == tags["White"] == game.headers[side]
        assert str(row["white_elo"]) == tags["WhiteElo"] == game.headers[f"{side}Elo"]
        assert row["result"] == tags["Result"] == (OTHER_RESULT[result] if turned else result)
        assert tags[f"{side}Title"] == "FM"


def test_a_turned_game_is_still_the_same_game(file):
    whole = read_games(file).table()
    turned = read_games(file, player="Anna", player_as="white").positions(ply=2).games
    assert turned.column("white").to_pylist() == ["Anna"] * 40
    assert turned.turned.tolist() == [number % 3 == 0 for number in range(40)]
    assert turned.as_played().arrow.equals(whole.arrow)
    assert (turned.fingerprints == whole.fingerprints).all()
    assert (turned.split_hashes == whole.split_hashes).all()
    assert (repeat_keys(turned) == repeat_keys(whole)).all()
    anna = np.where(turned.turned, 1 - whole.expected_scores, whole.expected_scores)
    assert turned.expected_scores == pytest.approx(anna)


def test_ratings_allow_for_the_first_move(file):
    assert read_games(file).table().expected_scores[0] == pytest.approx(1 / (1 + 10 ** ((100 - 35) / 400)))


def test_a_player_whose_games_stay_as_played_is_said_to_have_both_colours(file):
    with pytest.warns(TabiyaWarning, match="White in some of these games and Black in others"):
        assert not read_games(file, player="Anna", player_as="played").positions(ply=10).games.turned.any()


def test_where_is_judged_on_the_players_board(played, file):
    expected = [
        (number, ply + (number % 3 == 0))
        for number, game in enumerate(played)
        for ply in plies_with_king(game, number % 3 != 0)
    ]
    assert pairs(read_games(file, player="Anna", player_as="white").where(KING).positions()) == expected


def test_find_and_trend_give_moves_as_played(played, file):
    games, cases = read_games(file).where(KING, pool_colours=True), list(pooled(played))
    found = find(games, "[wK=e2]")
    frame = found.to_frame()
    assert list(zip(frame["game"], frame["turned"], frame["ply"], strict=True)) == [
        (number, turned, plies[0]) for number, turned, plies in cases
    ]
    assert (found.searched, found.positions) == (len(cases), sum(len(plies) for _, _, plies in cases))
    results = [(played[number].headers["Result"], turned) for number, turned, _ in cases]
    assert found.results.wins == results.count(("1-0", False)) + results.count(("0-1", True))
    by_move = trend(games, "[wK=e2]").query("by == 'move'")
    moves = [move for _, _, plies in cases for move in {(ply + 1) // 2 for ply in plies}]
    assert dict(zip(by_move["value"], by_move["games"], strict=True)) == {m: moves.count(m) for m in moves}


def test_a_plan_is_found_and_trended_where_it_is_carried_out(played, file):
    plan, ends = ChessPlan.parse("e2-e3-e4"), {}
    for number, game in enumerate(played):
        moves = [move.uci() for move in game.mainline_moves()]
        for ply, board in enumerate(boards_of(game)):
            pawn = board.piece_at(chess.E3) == chess.Piece.from_symbol("P")
            if pawn and moves[ply : ply + 1] == ["e3e4"] and "e2e3" in moves[:ply]:
                ends[number] = ply + 1
    frame = find(read_games(file), plan).to_frame()
    assert len(ends) > 3 and dict(zip(frame["game"], frame["ply"], strict=True)) == ends
    assert pairs(read_games(file).where(plan, when="first").positions()) == list(ends.items())
    by_move = trend(read_games(file), plan).query("by == 'move' and matching > 0")
    moves = [(ply + 1) // 2 for ply in ends.values()]
    assert dict(zip(by_move["value"], by_move["matching"], strict=True)) == {m: moves.count(m) for m in moves}


@pytest.mark.parametrize("way", ["held", "spooled", "streamed", "processes"])
def test_every_way_of_mining_takes_the_same_positions(played, file, monkeypatch, way):
    games = read_games(file).where(KING, pool_colours=True)
    expected = mine(games.positions(), None, max_length=2, min_support=0.3)
    if way != "held":
        monkeypatch.setattr(mining_rows, "IN_MEMORY_POSITIONS", 0)
    if way == "streamed":
        monkeypatch.setattr(mining_rows, "SPOOLED_BYTES", 0)
    scheduler = way if way == "processes" else None
    found = mine(games, None, max_length=2, min_support=0.3, scheduler=scheduler, workers=2)
    assert found.positions == sum(len(plies) for _, _, plies in pooled(played))
    assert found.to_frame().equals(expected.to_frame())
    assert found.provenance["filters"] == {"where": KING.name, "pool_colours": True}
    turned = {number for number, is_turned, _ in pooled(played) if is_turned}
    for example in found[0].examples:
        assert example.turned == (example.game in turned) == ("colours turned" in str(example))
        assert chess.Board(example.fen).king(chess.WHITE) == chess.E2


def test_the_other_selection_is_narrowed_by_its_own_where(played, file):
    wins, draws = (read_games(file, result=result).where(KING) for result in ("1-0", "draw"))
    found = mine(wins, None, against=draws, max_length=1, fdr=1)
    drawn = [game for game in played if game.headers["Result"] == "1/2-1/2"]
    assert found.provenance["against"]["positions"] == sum(len(plies_with_king(game)) for game in drawn)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("[wK=e2]", KING),
        ("[wN.attacks=bQ]", Pattern.parse("[wN.attacks=bQ]")),
        ("b2-b4-b5", ChessPlan.parse("b2-b4-b5")),
        ("...f5 within 3 moves", ChessPlan.parse("...f5", 3)),
        ("Bxh7+, Ng5+ within 2", ChessPlan.parse("Bxh7+, Ng5+", 2)),
        ("e8=Q", ChessPlan.parse("e8=Q")),
        ("O-O-O", ChessPlan.parse("O-O-O")),
    ],
)
def test_text_is_a_pattern_or_a_plan(text, meant):
    assert concepts_called(text) == [meant]


@needs_program("swipl")
def test_a_name_means_either_colour_and_is_stored_with_its_rules(played, file, tmp_path):
    assert [concept.id for concept in concepts_called("Carlsbad")] == ["carlsbad(white)", "carlsbad(black)"]
    rules = tmp_path / "mine.pl"
    rules.write_text("concept(up(white), P) :- at(P, wK, e2).\nconcept(up(black), P) :- at(P, bK, e7).\n")
    games = narrowed(read_games(file), [f"{rules}:up"], pool_colours=True, when="first")
    expected = [(number, plies[0] + turned) for number, turned, plies in pooled(played)]
    assert pairs(games.positions()) == expected
    rules.unlink()
    assert pairs(as_stored(read_games(file), games.origin["where"]).positions()) == expected


def test_what_cannot_be_meant_is_refused(file):
    with pytest.raises(EmptySelectionError, match=r"where.*removed the last 40"):
        read_games(file).where(Pattern.parse("[wK=a8] & [bK=a1]")).positions()
    with pytest.raises(InputError, match="takes concepts"):
        read_games(file).where(3)
    assert read_games(file).where("[wK=e2]").condition == read_games(file).where(KING).condition
    with pytest.raises(InputError, match="not both"):
        read_games(file, player="Anna", player_as="black").where(KING, pool_colours=True)
    with pytest.raises(InputError, match="needs `player`"):
        read_games(file, player_as="black")
    with pytest.raises(InputError, match="damaged"):
        as_stored(read_games(file), {"concepts": [[3]]})
