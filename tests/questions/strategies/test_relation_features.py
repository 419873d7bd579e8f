"""Concepts with relations, evaluated on the part of the board that is known."""

import chess
import numpy as np
import pytest

import tabiya
from tabiya import Pattern, RelevanceLists
from tabiya.ccas.patterns import PatternSet
from tabiya.questions.board_rules import ORDER, pieces_of
from tabiya.questions.strategies.chunk_belief import ALL_CODES
from tabiya.questions.strategies.relation_features import relations_by_step

STEPS = [tabiya.ATTRIBUTES[column] for column in ORDER]
LISTS = RelevanceLists.parse(
    "rel(white,[white.material]). rel(bN,[bN.attacked_by,bN.outpost]). rel(wR,[wR.file,wK])."
)


def count(board, kind, colour):
    return len(board.pieces(kind, colour))


def attackers(board, colour, square, kind):
    return board.attackers(colour, square) & board.pieces(kind, colour)


# A pattern, the attribute being placed, and python-chess's verdict on the board with that piece on a square.
VERDICTS = [
    (
        "[bN.attacked_by=wP] & [bN.guarded_by=bB]",
        "bkN",
        lambda board, at: (
            at is not None
            and attackers(board, chess.WHITE, at, chess.PAWN)
            and attackers(board, chess.BLACK, at, chess.BISHOP)
        ),
    ),
    (
        "[wK=g1] & [wR.file=open]",
        "wqR",
        lambda board, at: (
            at is not None
            and board.king(chess.WHITE) == chess.G1
            and not board.pawns & chess.BB_FILES[at % 8]
        ),
    ),
    (
        "[wN.attacks=bQ] & [wN.on=c3]",
        "bQ",
        lambda board, at: at is not None and chess.C3 in attackers(board, chess.WHITE, at, chess.KNIGHT),
    ),
    (
        "[white.knights=2] & [black.knights=1]",
        "bkN",
        lambda board, at: (count(board, chess.KNIGHT, True), count(board, chess.KNIGHT, False)) == (2, 1),
    ),
    (
        "[wQ.attacked_by!=bB]",
        "wQ",
        lambda board, at: at is None or not attackers(board, False, at, chess.BISHOP),
    ),
    (
        "[d5=wP] & [c4.piece=wN]",
        "wkN",
        lambda board, at: [str(board.piece_at(s)) for s in (35, 26)] == ["P", "N"],
    ),
]


@pytest.mark.parametrize(("text", "name", "verdict"), VERDICTS)
def test_a_feature_holds_where_python_chess_says_so_of_the_partial_board(sample, text, name, verdict):
    step, positions = STEPS.index(name), sample[:25]
    features = relations_by_step(PatternSet.of([Pattern.parse(text)]), ORDER)[step]
    found = features.evaluate(positions.codes, positions.ply, ALL_CODES).logits(np.ones(1))
    expected = np.zeros(found.shape)
    for row, codes in enumerate(positions.codes.tolist()):
        known = {
            at: piece for column in ORDER[:step] for at, piece in pieces_of(column, codes[column]).items()
        }
        for code in set(range(65)) - set(known):
            board = chess.Board.empty()
            board.set_piece_map(known | pieces_of(ORDER[step], code))
            expected[row, code] = bool(verdict(board, code if code < 64 else None))
    assert 0 < expected.sum() < expected.size
    assert (found == expected).all()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("[wN.outpost=yes]", "wqN wkN"),
        ("[wB.attacks=bQ]", "bQ"),
        ("[wK=g1] & [white.queens=0]", "wQ"),
        ("[wN.attacks=d5]", ""),
        ("[move.takes=bP] & [wN.on=d5]", ""),
    ],
)
def test_a_feature_bears_on_what_it_speaks_of_once_that_can_be_judged(text, names):
    by_step = relations_by_step(PatternSet.of([Pattern.parse(text)]), ORDER)
    assert [name for name, features in zip(STEPS, by_step, strict=True) if len(features)] == names.split()


@pytest.fixture(scope="module")
def model(sample):
    return tabiya.learn(sample, "chunks", lists=LISTS, holdout=0.2)


def test_relations_save_bits_on_held_out_games_and_survive_a_file(model, sample, tmp_path):
    held_out = sample.split(0.2)[1]
    control = tabiya.learn(sample, "chunks", lists=RelevanceLists([]), holdout=0.2)
    assert model.bits(held_out).mean() < control.bits(held_out).mean() - 1
    model.save(tmp_path / "m")
    assert (tabiya.load_model(tmp_path / "m").bits(held_out) == model.bits(held_out)).all()


def test_the_belief_reads_nothing_that_is_not_yet_known(model, sample):
    for step in range(32):
        codes = sample.codes[:10, :32].copy()
        logits = model.belief.logits(codes, step, sample.ply[:10])
        codes[:, ORDER[step:]] = 255
        assert (model.belief.logits(codes, step, sample.ply[:10]) == logits).all()
        assert model.belief.logits(codes[:1], step, sample.ply[:1]) == pytest.approx(logits[:1], abs=1e-4)


def test_questions_stay_about_pieces_and_name_relations_as_their_reasons(model, sample):
    assert tabiya.evaluate(model, sample[:3]).exact.all()
    questions = [turn.question for turn in tabiya.reconstruct(model, sample.fen(3)).turns]
    assert not any(question.pattern.has_relations for question in questions)
    assert any(question.concept and question.concept.has_relations for question in questions)


def test_the_reason_for_a_rook_on_the_open_file_is_the_open_file(model):
    position = tabiya.Positions.from_fens("r5k1/pppp1ppp/8/8/8/8/PPPP1PPP/R5K1 w - - 0 21")
    reasons = model.belief.reasons(position.codes[0, :32], STEPS.index("wkR"), [chess.E1])
    assert "[wR.file=open]" in str(reasons[0][1])
    assert [weight for weight, _ in reasons] == sorted((weight for weight, _ in reasons), reverse=True)


def test_relations_of_moves_are_left_out_with_a_notice(sample):
    lists = RelevanceLists.parse("rel(move,[move.takes,wK]). rel(wK,[wgp,prev.checks]).")
    with pytest.warns(tabiya.TabiyaWarning, match=r"move\.takes and prev\.checks"):
        assert tabiya.learn(sample[:60], "chunks", lists=lists).provenance["lists"] == ["rel(wK,[wgp])."]
    with pytest.warns(tabiya.TabiyaWarning, match="no moves"):
        score = tabiya.score_lists(sample[:60], RelevanceLists(lists[:1]), ask=False)
    assert (score.concepts, score.bits_saved.mean, score.lists) == (0, 0, ())
