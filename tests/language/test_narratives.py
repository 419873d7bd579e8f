import re

import chess
import chess.pgn
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import boards_of, random_game, write_games

import tabiya
from tabiya.language.tokens import WordEncoder, word_tokenizer

NAMES = st.sampled_from(
    ["White", "Black, Roger", "St. John, A.", "x moves white rook from a1 to a2.", "?"]
) | st.text(st.characters(categories=["L", "N", "P", "Zs"], exclude_characters='"\\'), max_size=30)


def narrative_of(game, folder, seed=0, openings=None):
    games = tabiya.read_games(write_games(folder / "a.pgn", [game]))
    return str(next(tabiya.narrate(games, seed=seed, openings=openings)))


@settings(max_examples=30)
@given(seed=st.integers(0, 10**6), white=NAMES, black=NAMES, opening=NAMES)
def test_the_parser_gives_back_every_narrated_move(tmp_path_factory, seed, white, black, opening):
    game = random_game(seed, 90)
    game.headers.update(White=white, Black=black, Opening=opening)
    text = narrative_of(game, tmp_path_factory.getbasetemp(), seed=seed)
    narrated, unreadable = tabiya.read_moves(text)
    boards, moves = list(boards_of(game)), list(game.mainline_moves())
    assert not unreadable
    assert [(move.move, move.colour, move.piece) for move in narrated] == [
        (move, chess.COLOR_NAMES[board.turn], chess.piece_name(board.piece_type_at(move.from_square)))
        for board, move in zip(boards, moves, strict=False)
    ]
    lines = text.split("\n", 2)[2]
    assert lines.count(" takes ") + lines.count(" captures ") == sum(
        map(chess.Board.is_capture, boards, moves)
    )
    assert lines.count(" Check.") + lines.count(" Checkmate.") == sum(board.is_check() for board in boards)


def test_a_narrative_tells_players_result_and_opening(tmp_path):
    board = chess.Board()
    for move in ("f3", "e5", "g4", "Qh4"):
        board.push_san(move)
    game = chess.pgn.Game.from_board(board)
    game.headers.update(White="Réti, Richard", Black="Tal", BlackElo="2700", Date="1960.04.02", ECO="A00")
    (tmp_path / "o.csv").write_text(
        "My openings\nECO;Name;PGN\nA00;Any;1. a3\nA00;Barnes Opening: Fool's Mate;1. f3 e5 2. g4\n"
    )
    text = narrative_of(game, tmp_path, openings=tabiya.read_openings(tmp_path / "o.csv"))
    introduction, opening, *moves = text.split("\n")
    assert re.fullmatch(
        r"On April 2, 1960, Richard Réti (played|met|faced) Tal\. "
        r"Tal (was rated|had an Elo rating of) 2700\. "
        r"Tal (beat|defeated) Richard Réti in a game that lasted 2 moves\.",
        introduction,
    )
    assert opening == "The game begins as the Barnes Opening, Fool's Mate."
    assert moves[1].endswith("queen from d8 to h4. Checkmate.")
    assert (
        narrative_of(game, tmp_path, seed=1)
        == narrative_of(game, tmp_path, seed=1)
        != narrative_of(game, tmp_path, seed=2)
    )


def test_unreadable_sentences_are_counted_and_a_cut_off_one_is_not():
    narrated, unreadable = tabiya.read_moves(
        "White moves rook from a1 to i9. Black moves from e7.\nIn move 3, Check. Check. "
        "White moves pawn from e2 to e4. Black moves pa"
    )
    assert [move.move.uci() for move in narrated] == ["e2e4"]
    assert unreadable == ["White moves rook from a1 to i9.", "Black moves from e7.", "In move 3, Check."]


@pytest.mark.parametrize("as_positions", [False, True])
def test_games_are_narrated_and_read_back_without_any_glue(random_file, random_games, as_positions):
    games = tabiya.read_games(random_file)
    moves, unreadable = tabiya.read_moves(tabiya.narrate(games.positions(ply=2) if as_positions else games))
    assert [move.move for move in moves] == [move for game in random_games for move in game.mainline_moves()]
    assert unreadable == []


def test_the_word_cache_tokenizes_as_the_tokenizer_does():
    texts = list(map(str, tabiya.narrate(tabiya.sample_games().table().take(range(5)))))
    tokenizer = word_tokenizer(texts)
    assert WordEncoder(tokenizer)(texts[0]).tolist() == tokenizer.encode(texts[0])
    assert tokenizer.decode(tokenizer.encode(texts[0])) == texts[0]
