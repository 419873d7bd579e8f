"""Models from elsewhere get the probabilities that a plain pass of `transformers` gives their own text."""

import chess
import pytest
from foreign_models import PGN_LETTERS, byte_pairs, letters, plain_pass, sentence_pieces, write_model
from tokenizers import processors
from transformers import GPT2Tokenizer

import tabiya
from tabiya.language import cache

CHESS_GPT = ";|{number}.{san}|{san}"
GAME = "e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6 O-O Be7 Re1 b5 Bb3 d6"
NEO = {"attention_types": [[["global", "local"], 1]]}


def check_probabilities(model, opening=";", sans=GAME):
    """Against the tokenizer's own tokens for Chess-GPT's text, after this opening."""
    board = chess.Board()
    for san in sans.split():
        board.push_san(san)

    def text(*more):
        return opening + chess.Board().variation_san([*board.move_stack, *more]).replace(". ", ".")

    found, known = tabiya.move_probabilities(model, sans), len(plain_pass(model, text())[0])
    for move in board.legal_moves:
        tokens, output = plain_pass(model, text(move))
        steps = output.logits[0, :-1].softmax(1).gather(1, tokens[1:, None])
        assert found[move.uci()] == pytest.approx(float(steps[known - 1 :].double().prod()), rel=1e-3, abs=0)


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("gpt_neo", NEO | {"window_size": 8}),
        ("gpt_neo", NEO | {"window_size": 70}),  # the game fits, and the tokens that are tried do not
        ("mistral", {"sliding_window": 70}),
        ("bloom", {}),  # it takes no positions
        ("mamba", {}),  # it is recurrent
    ],
)
def test_a_model_that_the_cache_would_mislead_gets_right_probabilities(tmp_path, kind, config):
    model = tabiya.load_language_model(write_model(tmp_path, kind, letters(), **config), text=CHESS_GPT)
    check_probabilities(model, sans=GAME if config else "e4")


def test_a_window_that_no_config_states_is_found_by_the_check(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_stated_limit", lambda model: float("inf"))
    folder = write_model(tmp_path, "gpt_neo", letters(), window_size=70, **NEO)
    with pytest.warns(tabiya.TabiyaWarning, match="cannot use the cache"):
        check_probabilities(tabiya.load_language_model(folder, text=CHESS_GPT))


@pytest.mark.filterwarnings("error::tabiya.errors.TabiyaWarning")
@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_plain_attention_keeps_its_cache(tmp_path, kind):
    check_probabilities(tabiya.load_language_model(write_model(tmp_path, kind, letters()), text=CHESS_GPT))


def test_a_bos_token_outside_a_vocabulary_of_32_is_not_used(tmp_path):
    vocabulary = {letter.replace(" ", "Ġ"): index for index, letter in enumerate(PGN_LETTERS)}
    tokenizer = GPT2Tokenizer(vocab=vocabulary, merges=[])
    assert tokenizer.bos_token_id == 32
    folder = write_model(tmp_path, "gpt2", tokenizer, vocab_size=32)
    check_probabilities(tabiya.load_language_model(folder, text=CHESS_GPT), sans="c4")
    for text, cause in (("pgn", "no token to begin with"), ("{bos}" + CHESS_GPT, "has no BOS token")):
        with pytest.raises(tabiya.InputError, match=cause):
            tabiya.load_language_model(folder, text=text)


@pytest.mark.parametrize("is_added", [False, True])
def test_a_semicolon_that_is_the_bos_token_comes_once(tmp_path, is_added):
    tokenizer = letters()
    tokenizer.bos_token = ";"
    if is_added:
        first = [(";", tokenizer.bos_token_id)]
        tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing("; $A", None, first)
    model = tabiya.load_language_model(write_model(tmp_path, "gpt2", tokenizer), text=CHESS_GPT)
    check_probabilities(model, opening="" if is_added else ";", sans="c4")


def test_a_template_can_ask_for_a_bos_token_that_the_tokenizer_leaves_out(tmp_path):
    folder = write_model(tmp_path, "gpt2", byte_pairs())
    check_probabilities(tabiya.load_language_model(folder, text="{bos}|{number}.{san}|{san}"), "<s>", "c4")


def test_the_first_token_of_all_is_predicted_from_a_bos_token_that_the_rest_do_not_see(tmp_path):
    model = tabiya.load_language_model(write_model(tmp_path, "gpt2", byte_pairs()), text="pgn")
    tokens, output = plain_pass(model, "1. e4")
    first = plain_pass(model, "<s>")[1].logits[0, 0].softmax(0)[tokens[0]]
    rest = output.logits[0, :-1].softmax(1).gather(1, tokens[1:, None]).prod()
    assert tabiya.move_probabilities(model)["e2e4"] == pytest.approx(float(first * rest), rel=1e-3, abs=0)
    assert tabiya.play_games(model, 1, moves=1).table.lengths.tolist() == [2]


def test_a_model_that_sees_ahead_is_refused(tmp_path):
    with pytest.raises(tabiya.InputError, match="sees those that follow"):
        tabiya.load_language_model(write_model(tmp_path, "bert", sentence_pieces()), text="pgn")
