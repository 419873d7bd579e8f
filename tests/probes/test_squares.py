"""Probes on squares, against python-chess and a network whose channels are known."""

import chess
import numpy as np
import pytest
import torch

import tabiya
from tabiya.datasets.boards import Boards
from tabiya.datasets.sample import SAMPLE_PATH


@pytest.fixture(scope="module")
def positions():
    return tabiya.sample_positions(tabiya.sample_games(), 150)


def test_square_targets_are_python_chesss_from_the_movers_side(positions):
    targets = {target.name: target.values for target in tabiya.square_targets(positions)}
    (attacks,) = tabiya.square_targets(positions, ["[wB.attacks=bN]"])
    for row in range(0, len(positions), 3):
        board = positions.board(row)
        board = board if board.turn else board.mirror()
        expected = np.full((3, 64), np.nan)
        for square, piece in board.piece_map().items():
            is_attacked = board.is_attacked_by(not piece.color, square)
            if piece.color:
                expected[0, square] = is_attacked
            else:
                is_unguarded = (
                    not board.is_attacked_by(chess.BLACK, square) and piece.piece_type != chess.KING
                )
                expected[1, square] = is_attacked and is_unguarded
            if piece.symbol() == "B":
                expected[2, square] = bool(board.attacks(square) & board.pieces(chess.KNIGHT, chess.BLACK))
        found = [
            targets["own piece is attacked"][row],
            targets["enemy piece hangs"][row],
            attacks.values[row],
        ]
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "text", ["[bK=g8]", "[wN.on=d5] & [wN.outpost=yes]", "[wN.attacks=bQ] & [bB.pinned=yes]"]
)
def test_a_pattern_that_is_not_about_one_free_piece_is_refused(text, positions):
    with pytest.raises(tabiya.InputError, match="cannot be probed by square"):
        tabiya.square_targets(positions, [text])


class Knowing(torch.nn.Module):
    """It is handed the attack maps beside its input, and passes them on in one of three layouts."""

    def __init__(self, layout):
        super().__init__()
        self.gain, self.layout = torch.nn.Linear(2, 2), layout
        with torch.no_grad():
            self.gain.weight.copy_(torch.eye(2))

    def forward(self, maps):
        return self.layout(self.gain(maps))  # from (n, 64, 2)


def knowing(layout):
    class Subject(tabiya.TorchSubject):
        def inputs(self, positions):
            return (positions.squares > 0).astype(float)

    return Subject(
        name="knowing",
        module=Knowing(layout),
        encode=lambda some: torch.tensor(Boards.of(some).attacks()).float().mT,
        taps={"out": ""},
        view="white",
    )


@pytest.mark.parametrize(
    "layout", [lambda x: x, lambda x: x.mT.reshape(-1, 2, 8, 8)], ids=["tokens", "planes"]
)
def test_one_probe_reads_every_square(layout, positions, tmp_path):
    subject, pattern = knowing(layout), ["[wB.attacked_by!=-]"]
    probed = tabiya.run_square_probes(positions, subject, tabiya.square_targets(positions, pattern, "white"))
    (result,), (example,), (probe,) = probed.results, probed.examples, probed.probes
    assert result.score == 1
    assert result.controls["neighbourhood"] < 0.95
    assert abs(probe.direction[1]) > 0.99
    board = chess.Board(example.fen)
    attacked = [square for square in board.pieces(chess.BISHOP, True) if board.is_attacked_by(False, square)]
    assert example.holds == attacked == np.flatnonzero(np.array(example.readings) > 0.5).tolist()
    probe.save(tmp_path / "p")
    new = tabiya.sample_games().positions(move=30)[:20]
    readings = tabiya.load_probes(tmp_path / "p", subject)[0].predict(new)
    assert np.array_equal(readings > 0.5, Boards.of(new).attacks()[:, 1])


def test_the_command_draws_boards_and_refuses_a_layer_without_squares(cli, tiny_net, tmp_path):
    line = ["probe", "squares", SAMPLE_PATH, "--net", tiny_net, "--positions", 40, "-o", "out"]
    assert "cannot be read by square" in cli(*line, "--layers", "value_dense", status=1).stderr
    tabiya.ConceptSet(map(tabiya.Pattern.parse, ["[bK=g8]", "[wP.guarded_by=wP]"])).save(tmp_path / "c.json")
    pawns, pieces = cli(*line, "--concepts", "c.json", "--pieces", "--layers", "stem", "--json")["results"]
    assert pawns["controls"]["neighbourhood"] > 0.99 > pawns["raw_board"]
    assert (pieces["metric"], pieces["raw_board"]) == ("accuracy", 1)
    assert (tmp_path / "out/report.html").read_text("utf-8").count("What the probe read") == 1
