"""Gathering shapes into whole structures, on planted games and against python-chess."""

import random

import chess
import numpy as np
import pytest
from scripted_games import read, scripted

import tabiya
from tabiya.structures import outlines
from tabiya.structures.formations import named_formations
from tabiya.structures.skeletons import Shape, ShapeIndex, skeleton_of

WINAWER = "e4 e6 d4 d5 Nc3 Bb4 e5 Ne7 a3 Bxc3+ bxc3 O-O Nf3 Nd7 Be2 Re8 O-O c5 Rb1 Qc7 Re1 c4"
BRIEF = "Bf1 f6 exf6 Nxf6"


def test_a_structure_that_stands_only_across_a_pawns_advance_needs_no_name(tmp_path, monkeypatch):
    """In most of the games Black's c-pawn stays for under four moves on each of c7, c5 and c4."""
    monkeypatch.setattr(outlines, "named_formations", tuple)
    rng, moves = random.Random(8), WINAWER.split()
    lines = [f"{WINAWER} {BRIEF}"] * 90 + [" ".join(moves[:length]) for length in (16, 18, 22)] * 10
    book = tabiya.atlas(read(tmp_path, [scripted(line, "*", rng) for line in lines]))
    assert book[0].games == 120 and "[wcp=2+3] & [wdp=4] & [wep=5] & [bcp=4|5|6|7]" in str(book[0].pattern)
    assert [variant.games for variant in book[0].variants] == [10, 10, 10]


def test_the_index_agrees_with_each_formations_pattern():
    shapes = [formation.shape for formation in named_formations()]
    positions = tabiya.sample_games().positions(move="3-25")
    boards = [positions.board(row) for row in range(0, len(positions), 40)]
    boards += [board.mirror() for board in boards[::3]]
    labels = ShapeIndex(shapes).labels(np.concatenate(list(map(skeleton_of, boards))))
    positions, expected = tabiya.Positions.from_fens(boards), np.full(len(boards), -1)
    for place, shape in enumerate(shapes):
        expected[shape.pattern().mirrored().evaluate(positions)] = 2 * place + 1
        expected[shape.pattern().evaluate(positions)] = 2 * place
    assert labels.tolist() == expected.tolist() and len(set(expected)) > 5


@pytest.mark.parametrize("taken", ["[wdp=4] & [bgp=6]", "[wdp=5]", "[wep=2|3|4|5]"])
def test_what_is_left_of_a_shape_has_each_of_its_other_skeletons_once(taken):
    whole, part = (Shape.of(tabiya.Pattern(text)) for text in ("[wdp=2|4] & [wep=3|4]", taken))
    files = np.random.default_rng(0).choice([0, 1, 2, 4, 8], (2_000, 16))
    times = sum((rest.holds(files) for rest in whole.without(part)), np.zeros(len(files), int))
    assert times.tolist() == (whole.holds(files) & ~part.holds(files)).tolist()


def test_a_skeleton_has_each_sides_ranks_from_its_own_end():
    files = skeleton_of(chess.Board("4k3/7p/7p/8/P7/8/8/4K3"))
    assert files.tolist() == [[4, *[0] * 14, 3]]
