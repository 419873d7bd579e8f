import json

import chess
import numpy as np
import pytest
import torch
from foreign_models import byte_pairs, letters, plain_pass, sentence_pieces, write_model

import tabiya
from tabiya.datasets.whole_games import board_after
from tabiya.language.models import load_language_model
from tabiya.language.play import move_probabilities, play_games

CHESS_GPT = ";|{number}.{san}|{san}"
KINDS = {
    "gpt2 pgn": ("gpt2", byte_pairs, "pgn", lambda moves: chess.Board().variation_san(moves)),
    "llama uci": ("llama", sentence_pieces, "uci", lambda moves: " ".join(move.uci() for move in moves)),
    "sliding window": ("mistral", sentence_pieces, "pgn", lambda moves: chess.Board().variation_san(moves)),
    "template": (
        "gpt2",
        letters,
        CHESS_GPT,
        lambda moves: ";" + chess.Board().variation_san(moves).replace(". ", "."),
    ),
}


@pytest.fixture(scope="module", params=KINDS)
def foreign(request, tmp_path_factory):
    kind, tokenizer, text, write = KINDS[request.param]
    folder = write_model(tmp_path_factory.mktemp("foreign"), kind, tokenizer())
    return folder, load_language_model(folder, text=text), write


def test_a_probe_reads_the_stream_at_the_end_of_the_models_own_text(foreign, sample):
    folder, model, write = foreign
    positions = tabiya.Positions.concat([sample.shifted(-25)[:2], sample.shifted(-30)[:3]])
    subject = tabiya.load_subject(folder, text=model.text)
    assert subject.layers == ["embedding", "block1", "block2"]
    found = subject.activations(positions, ["embedding", "block1"])
    for row in range(5):
        streams = plain_pass(model, write(positions.earlier_moves(row)))[1].hidden_states
        assert np.allclose(found["embedding"][row], streams[0][0, -1], atol=1e-4)
        assert np.allclose(found["block1"][row], streams[1][0, -1], atol=1e-4)
    assert not np.allclose(subject.untrained(0).activations(positions, ["block1"])["block1"], found["block1"])


def test_move_probabilities_are_those_of_a_plain_pass(foreign):
    _, model, write = foreign
    board = chess.Board()
    for san in ("e4", "e5", "Nf3", "Nc6"):
        board.push_san(san)
    found = move_probabilities(model, "1. e4 e5 2. g1f3 Nc6")
    assert set(found) == {move.uci() for move in board.legal_moves}
    known = len(plain_pass(model, write(board.move_stack))[0])
    for uci in ("f1b5", "f3e5", "d2d4"):
        tokens, output = plain_pass(model, write([*board.move_stack, chess.Move.from_uci(uci)]))
        steps = output.logits[0, :-1].softmax(1).gather(1, tokens[1:, None])
        assert found[uci] == pytest.approx(float(steps[known - 1 :].double().prod()), rel=1e-3)


def test_a_model_that_knows_no_chess_still_gives_legal_games_and_is_seen_to_fail(foreign):
    played = play_games(foreign[1], 2, moves=2, opening="1. e4 e5")
    assert [len(played.table.game(row).end().board().move_stack) for row in range(2)] == [4, 4]
    assert played.counts.own_moves == 4
    assert played.counts.first_attempts_legal <= 1
    assert played.counts.illegal_attempts >= 4


def test_text_that_the_tokenizer_cannot_spell_is_refused(tmp_path):
    folder = write_model(tmp_path / "letters", "gpt2", letters())
    for text, cause in [
        (None, "does not say how it reads chess"),
        ("english", "cannot spell 'White played"),
        (";|{uci}|{uci}", "cannot spell"),  # it has no q, for a promotion
        ("pgn", "no token to begin with"),
        ("png", "Did you mean 'pgn'"),
        ("{sam}", "unknown field 'sam'"),
        ("{number}", "needs {san}"),
        ("a|{san}", "three parts"),
    ]:
        with pytest.raises(tabiya.InputError, match=cause):
            tabiya.load_subject(folder, text=text)
    with pytest.raises(tabiya.InputError, match="run from one move into the next"):
        tabiya.load_subject(
            write_model(tmp_path / "joined", "llama", sentence_pieces(split=False)), text="pgn"
        )


def test_a_loaded_subject_can_be_patched_and_its_untrained_twin_cannot(tmp_path):
    subject = tabiya.load_subject(write_model(tmp_path, "gpt2", letters()), text=CHESS_GPT)
    first, second = board_after("e4"), board_after("d4")
    assert tabiya.patch_pair(first, second, subject, move="e6").move.uci == "e7e6"
    with pytest.raises(tabiya.InputError, match="cannot be patched"):
        tabiya.patch_pair(first, second, subject.untrained(0), move="e6")


def test_another_text_has_another_checksum(tmp_path):
    folder = write_model(tmp_path, "gpt2", byte_pairs())
    assert len({tabiya.load_subject(folder, text=text).checksum for text in ("pgn", "uci", "english")}) == 3


def test_a_models_own_code_is_not_run_nor_a_pickle_opened_nor_missing_weights_made_up(tmp_path):
    folder = write_model(tmp_path / "model", "gpt2", byte_pairs())
    config, weights = (
        json.loads((folder / "config.json").read_text()),
        load_language_model(folder, text="pgn"),
    )
    (folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    code = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.A", "AutoModelForCausalLM": "mine.B"}}
    for change, cause in [(code, "without code of its own"), ({"n_layer": 3}, "lacks 12 of its weights")]:
        (folder / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(tabiya.InputError, match=cause):
            load_language_model(folder, text="pgn")
    assert not (tmp_path / "ran").exists()
    (folder / "config.json").write_text(json.dumps(config))
    torch.save(weights.module.state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(tabiya.InputError, match="with safetensors"):
        load_language_model(folder, text="pgn")


def test_the_commands_take_a_model_with_its_text(cli, tmp_path, random_file):
    net = ["--net", write_model(tmp_path / "llama", "llama", sentence_pieces()), "--text", "uci"]
    found = cli("net", "eval", *net[1:], "--moves", "e4", "--json")
    assert (len(found["policy"]), sum(found["policy"].values())) == (20, pytest.approx(1))
    assert found["legal_probability"] < 0.01
    assert cli("belief", "play", *net, "--games", 2, "--moves", 1, "-o", "g.pgn", "--json")["own_moves"] == 4
    assert tabiya.read_games("g.pgn").table().lengths.tolist() == [2, 2]
    found = cli("belief", "score", random_file, *net, "--continued", 8, "--moves", 2, "--json")
    assert (found["legal_share"], found["continued_positions"]) == (0, 8)
    assert found["legal_share_baselines"]["frequency table by move"]["mean"] > 0.5
    assert "not --fen" in cli("net", "eval", *net[1:], "--fen", "8/8/8/8/8/8/8/K1k5 w - -", status=2).output


def test_a_game_that_outgrows_the_context_is_refused(tmp_path):
    model = load_language_model(write_model(tmp_path, "gpt2", byte_pairs(), context=12), text="pgn")
    with pytest.raises(tabiya.InputError, match=r"12 tokens .* fewer `moves`"):
        play_games(model, 1)
