import chess
import numpy as np
import pytest
from foreign_models import byte_pairs, plain_pass, write_model

import tabiya
from tabiya.datasets.decisions import Decisions
from tabiya.language.play import LanguageModelPolicy


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_model(tmp_path_factory.mktemp("policy"), "gpt2", byte_pairs(), context=40)
    return tabiya.load_language_model(folder, text="uci")


@pytest.fixture(scope="module")
def games():
    return tabiya.sample_games().table().take([0])


def at(games, *steps):
    return tabiya.Positions.at(games, np.zeros(len(steps), int), np.array(steps))


def test_the_policy_is_a_plain_pass_over_each_legal_move_scaled_to_one(model, games):
    decisions = Decisions.of(at(games, 3, 1))
    found = np.split(LanguageModelPolicy(model).probabilities(decisions), decisions.offsets[1:-1])
    for row, steps in enumerate((3, 1)):
        game, written = " ".join(move.uci() for move in games.moves(0)[:steps]), []
        known = len(plain_pass(model, game)[0])
        for move in decisions.moves_of(row):
            tokens, output = plain_pass(model, f"{game} {move.uci()}")
            each = output.logits[0, :-1].softmax(1).gather(1, tokens[1:, None])
            written.append(float(each[known - 1 :].double().prod()))
        assert found[row] == pytest.approx(np.array(written) / sum(written), rel=1e-3, abs=0)


def test_there_is_no_answer_beyond_the_context_or_without_the_game(model, games):
    fens = tabiya.Positions.from_fens([chess.STARTING_FEN, at(games, 2).fen(0)])
    decisions = Decisions.of(tabiya.Positions.concat([at(games, 2, 40), fens]))
    sums = decisions.sums(LanguageModelPolicy(model).probabilities(decisions))
    assert sums == pytest.approx([1, np.nan, 1, np.nan], nan_ok=True)


def test_a_turned_game_is_read_as_it_was_played(model, tmp_path):
    (tmp_path / "a.pgn").write_text('[White "A"]\n[Black "B"]\n\n1. e4 c5 *\n')
    turned = tabiya.read_games(tmp_path / "a.pgn", player="B", player_as="white").positions()
    assert turned.games.turned.all()
    decisions = Decisions.of(turned[turned.steps == 1])
    written = tabiya.move_probabilities(model, "e4")
    mirror = str.maketrans("12345678", "87654321")
    expected = [written[move.uci().translate(mirror)] for move in decisions.moves_of(0)]
    found = LanguageModelPolicy(model).probabilities(decisions)
    assert found == pytest.approx(np.array(expected) / sum(expected), rel=1e-3, abs=0)
