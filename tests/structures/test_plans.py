"""Plans as concepts, against a slow search with python-chess."""

import json
import random
import re

import chess
import numpy as np
import pytest

import tabiya
from tabiya.concepts.kinds import concept_from_json
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError, LimitError
from tabiya.structures.plans import ChessPlan
from tabiya.views.boards import Arrow


def record(table, row):
    """Each move's side, SAN, piece letter, squares, and a number that its piece keeps all game."""
    board, moves = table.start(row), []
    numbers = {square: square for square in board.piece_map()}
    for move in table.moves(row):
        letter = board.piece_at(move.from_square).symbol().upper().replace("P", "")
        if board.is_castling(move):
            numbers[(move.from_square + move.to_square) // 2] = 100 + len(moves)
        numbers[move.to_square] = numbers[move.from_square]
        moves.append((board.turn, board.san(move), letter, move.uci(), numbers[move.to_square]))
        board.push(move)
    return moves


def step_ends(moves, text, start):
    """Where the step ends if its first move is ``moves[start]``, or None."""
    white, text = not text.startswith("..."), text.lstrip(".")
    turn, san, letter, uci, number = moves[start]
    if turn != white:
        return None
    if not (route := re.fullmatch(r"([KQRBN]?)([a-h][1-8])((?:[-x][a-h][1-8])+)", text)):
        plain = re.sub(r"^([QRBN])[a-h]?[1-8]?(?=x?[a-h][1-8])", r"\1", san)
        spellings = {plain, plain.replace("#", "+"), plain.rstrip("+#")}
        return start if text in spellings else None
    legs = re.findall(r"([-x])(..)", route[3])
    its_moves = [index for index in range(start, len(moves)) if moves[index][4] == number][: len(legs)]
    if (letter, uci[:2]) != (route[1], route[2]) or len(its_moves) < len(legs):
        return None
    for index, (link, square) in zip(its_moves, legs, strict=True):
        if moves[index][3][2:4] != square or (link == "x" and "x" not in moves[index][1]):
            return None
    return its_moves[-1]


def slow_finishes(moves, text):
    """For each position, the number of moves that have been played when the plan is first complete."""
    finishes = list(range(len(moves) + 1))
    for step in reversed(text.split(", ")):
        ends = [step_ends(moves, step, start) for start in range(len(moves))]
        from_here = [np.inf if end is None else finishes[end + 1] for end in ends] + [np.inf]
        finishes = [min(from_here[start:]) for start in range(len(moves) + 1)]
    return np.array(finishes)


def plans_played(moves, rng):
    """A plan made of moves and routes that this game has."""
    steps = []
    for start in sorted(rng.sample(range(len(moves)), rng.choice([1, 1, 2, 3]))):
        turn, san, letter, uci, number = moves[start]
        text = re.sub(r"^([QRBN])[a-h]?[1-8]?(?=x?[a-h][1-8])", r"\1", san)
        if rng.random() < 0.6:
            legs = [move for move in moves[start:] if move[4] == number and move[2] == letter]
            links = [("x" if "x" in move[1] and rng.random() < 0.7 else "-") + move[3][2:4] for move in legs]
            text = letter + uci[:2] + "".join(links[: rng.randint(1, 3)])
        steps.append(("" if turn else "...") + text)
    return ", ".join(steps)


@pytest.fixture(scope="module", params=["random", "sample"])
def table(request, random_file):
    games = tabiya.read_games(random_file) if request.param == "random" else tabiya.sample_games()
    return games.table().take(range(12))


def test_plans_hold_where_a_slow_search_finds_them(table):
    rng, records = random.Random(0), [record(table, row) for row in range(len(table))]
    texts = [plans_played(moves, rng) for moves in records * 3 if len(moves) > 3]
    texts += ["O-O", "...O-O, ...Re8", "cxd5", "Nf3-d2-c4", "d4, ...Nf6, c4"]
    positions, held = Positions.of(table, Plies()), 0
    for text in texts:
        finishes = np.concatenate([slow_finishes(moves, text) for moves in records])
        for within in (None, 1, 7):
            plan = ChessPlan.parse(text, within)
            holds = finishes - positions.steps <= 2 * (within or 1000)
            plies = np.where(holds, finishes + table.start_plies[positions.row], -1)
            assert plan.carried_out(positions).tolist() == plies.tolist(), plan
            assert plan.scan(table, Plies(), "diagram").tolist() == holds.tolist(), plan
            held += holds.sum()
        for chosen in (Plies(move="5-20"), Plies(ply="9-", turn="black"), Plies(move=400)):
            expected = plan.evaluate(Positions.of(table, chosen))
            assert plan.scan(table, chosen, "diagram").tolist() == expected.tolist(), plan
    assert held > 2000


def holds_in(tmp_path, movetext, text):
    (tmp_path / "game.pgn").write_text(f'[Result "*"]\n\n{movetext} *\n')
    return bool(tabiya.find(tabiya.read_games(tmp_path / "game.pgn"), ChessPlan.parse(text)).games)


@pytest.mark.parametrize(
    ("movetext", "yes", "no"),
    [
        ("1. f3 e5 2. g4 Qh4#", ["...Qh4#", "...Qh4+", "...Qh4", "f3, g4"], ["Qh4", "g4, f3", "...Qxh4"]),
        ("1. e4 f6 2. Qh5+", ["Qh5+", "Qd1-h5+"], ["Qh5#", "e4+"]),
        ("1. e4 a6 2. e5 d5 3. exd6", ["e2-e4-e5xd6", "exd6"], ["d6", "e2-e4-e5-e6"]),
        ("1. Nf3 e5 2. Nxe5 d6 3. Nc3 dxe5 4. Ne4 a6 5. Ng5 a5 6. Nf3", ["Ng1-f3-e5"], ["Ne5", "Nf3-e5-f3"]),
        ("1. a4 b5 2. axb5 Nc6 3. b6 Rb8 4. bxa7 e6 5. a8=N", ["a8=N", "a8", "b6xa7-a8"], ["a8=Q"]),
        ("1. Nf3 Nf6 2. Nc3 Nc6 3. Ne4 e6 4. Neg5", ["Ng5", "Neg5", "N4g5"], ["Nfg5", "Nb1-c3-d5"]),
    ],
)
def test_checks_captures_and_promotions(tmp_path, movetext, yes, no):
    assert [text for text in yes + no if holds_in(tmp_path, movetext, text)] == yes


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        (" nd2 – f1–G3 ", "Nd2-f1-g3"),
        ("B2-B4-b5", "b2-b4-b5"),
        ("… ♞f6-d7-c5", "...Nf6-d7-c5"),
        ("f7-f5", "...f7-f5"),
        ("12. bxh7+!!;12...Kxh7,13.Ng5+", "Bxh7+, ...Kxh7, Ng5+"),
        ("bxc3, Bxc3, bb5", "bxc3, Bxc3, Bb5"),
        ("0-0-0, ..o-o, Ke1-g1", "O-O-O, ...O-O, O-O"),
        ("c4-d5, cd5, e2e4", "c4xd5, cxd5, e2-e4"),
        ("e8q, e7xd8=N+", "e8=Q, e7xd8=N+"),
        ("Rae1, R1xe2", "Rae1, R1xe2"),
    ],
)
def test_one_printed_form(text, printed):
    plan = ChessPlan.parse(text, 5)
    assert str(plan) == printed
    assert ChessPlan.parse(printed, 5) == plan == plan.mirrored().mirrored()
    assert concept_from_json(json.loads(json.dumps(plan.to_json()))) == plan


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("", 1, "expected a move"),
        ("Nd2-f1-g4", 5, "a white knight cannot move from f1 to g4"),
        ("Nd2-f1-", 8, "next square"),
        ("Nd2-f9", 5, "next square"),
        ("Bxh7+ Ng5+", 7, "comma"),
        ("e4, ", 4, "expected a move"),
        ("...b2-b4", 4, "a black pawn cannot move from b2 to b4"),
        ("e4xe5", 1, "cannot capture"),
        ("e5=Q", 1, "promote"),
        ("bc4", 1, "Bc4 for the bishop"),
    ],
)
def test_a_mistake_has_its_column(text, column, cause):
    with pytest.raises(InputError, match=cause) as error:
        ChessPlan.parse(text)
    assert error.value.column == column


def test_limits():
    with pytest.raises(LimitError):
        ChessPlan.parse("e4, " * 1000)
    for within in (0, -1, 2.5, "3"):
        with pytest.raises(InputError, match="`within`"):
            ChessPlan.parse("e4", within)
    assert not ChessPlan.parse("e4").evaluate(Positions.from_fens(chess.STARTING_FEN)).any()


def test_words_pictures_and_prolog():
    plan = ChessPlan.parse("Nd2-f1-g3, ...Bxh2+", 12)
    assert str(plan.mirrored()) == "...Nd7-f8-g6, Bxh7+"
    assert plan.describe() == (
        "White brings the knight from d2 by f1 to g3; then Black takes on h2 with a bishop, with check, "
        "within 12 moves."
    )
    assert plan.diagram().arrows == [Arrow(chess.D2, chess.F1), Arrow(chess.F1, chess.G3)]
    assert plan.diagram().marked == {chess.H2}
    assert plan.prolog_goal() == "plan(P, 'Nd2-f1-g3, ...Bxh2+', 12)"
    assert plan.implies(ChessPlan.parse("Nf1-g3")) and not plan.implies(ChessPlan.parse("Nf1-g3", 3))
    assert not plan.implies(ChessPlan.parse("...Bxh2+, Nf1-g3"))
    start = tabiya.sample_games().positions(ply=0)[0]
    assert ChessPlan.parse("d4").illustrate(start).arrows == [Arrow(chess.D2, chess.D4)]
