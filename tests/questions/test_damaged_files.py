"""A stored field of the wrong type or range is refused by name, and never converted."""

import json
from functools import partial

import numpy as np
import pytest
import safetensors.numpy
from support import BENONI_FEN

import tabiya

NOT_COUNTS = ["7", True, 1.5, -5, 10**20, [1]]
NOT_WEIGHTS = ["0.5", True, None, 1e308]


def assert_refused(path, load, keys, values, named):
    """The file loads, but not with any of these values at the place that the keys lead to."""
    load(path)
    data = holder = json.loads(path.read_text())
    for key in keys[:-1]:
        holder = holder[key]
    for value in values:
        holder[keys[-1]] = value
        path.write_text(json.dumps(data))
        with pytest.raises(tabiya.InputError) as refusal:
            load(path)
        assert refusal.value.path == str(path) and named in refusal.value.cause, value


@pytest.mark.parametrize("kind", ["session", "quiz"])
@pytest.mark.parametrize(
    ("keys", "values", "named"),
    [
        (["answers", 0, "answer"], ["no", "false", 0, 1, None, []], "answers[0].answer"),
        (["answers", 0, "ask"], [5, None, ["[bK=g8]"]], "ask"),
        (["answers"], ["", {}, None, [True]], "answers"),
        (["ply"], NOT_COUNTS, "ply"),
    ],
)
def test_sessions_and_quizzes(models, tmp_path, kind, keys, values, named):
    pattern, model = tabiya.Pattern.parse("[bK=g8]"), models["nilpattern"]
    if kind == "quiz":
        tabiya.Quiz(BENONI_FEN, asked=[pattern]).save(tmp_path / "s")
    else:
        tabiya.Session(model, [(pattern, True)]).save(tmp_path / "s")
    load = tabiya.Quiz.load if kind == "quiz" else partial(tabiya.Session.load, model=model)
    assert_refused(tmp_path / "s", load, keys, values, named)


def test_a_session_has_asked_at_least_as_much_as_was_answered(models, tmp_path):
    model = models["nilpattern"]
    tabiya.Session(model, [(tabiya.Pattern.parse("[bK=g8]"), True)]).save(tmp_path / "s")
    assert_refused(tmp_path / "s", partial(tabiya.Session.load, model=model), ["asked"], [0], "asked")


@pytest.mark.parametrize(("key", "values"), [("ply", [41, 0]), ("game", ["7", 1.5, 2**63])])
def test_a_quiz_must_agree_with_its_game(sample, tmp_path, key, values):
    tabiya.Quiz.of(sample, 0).save(tmp_path / "q")
    assert_refused(tmp_path / "q", tabiya.Quiz.load, [key], values, key)


@pytest.mark.parametrize(
    ("keys", "values", "named"),
    [(["answers", 0, "answer"], [False], "answer 1 is not true"), (["hidden"], [5, "!", ""], "is damaged")],
)
def test_a_quiz_must_agree_with_its_position(tmp_path, keys, values, named):
    tabiya.Quiz(BENONI_FEN, asked=[tabiya.Pattern.parse("[bK=g8]")]).save(tmp_path / "q")
    assert_refused(tmp_path / "q", tabiya.Quiz.load, keys, values, named)


@pytest.mark.parametrize(
    ("keys", "values", "named"),
    [
        (["strategy"], [1, None, "x"], "strategy"),
        (["identity"], [1, "x"], "identity"),
        (["ply"], [*NOT_COUNTS, None], "ply"),
        (["counts"], [[], None], "counts"),
        (["counts"], [{}], "'wK' is missing"),
        (["counts", "wK", "g1"], NOT_COUNTS, "counts"),
        (["counts", "wK", "g1"], [0, 10**6], "'counts' must add up"),
        (["with_extras"], ["00", [0], [0, -1], [0, 401], [True, 0]], "with_extras"),
        (["seen"], ["!", 5, "AA==", "", "A" * 32], "is damaged"),
        (["made"], [[], "x"], "is damaged"),
        (["made", "added"], NOT_COUNTS, "added"),
        (["made", "positions"], ["21", {"moves": 21}], "is damaged"),
        (["order"], [["wK"], "wK", list(range(32))], "order"),
        (["biases"], [[[0]], None], "biases"),
        (["biases", 0, 0], NOT_WEIGHTS, "biases"),
        (["biases", 0, 0], [float("nan"), float("inf")], "not finite"),
        (["concepts"], [{}, "", [1]], "concepts"),
        (["concepts", 0, "pattern"], [5, "[bK=g8]&[bgp=6]"], "pattern"),
        (["concepts", 0, "weights"], ["1", [], [1, 2], *([value] for value in NOT_WEIGHTS)], "weights"),
    ],
)
def test_json_models(small_chunks, tmp_path, keys, values, named):
    small_chunks.save(tmp_path / "m")
    assert_refused(tmp_path / "m", tabiya.load_model, keys, values, named)


@pytest.fixture(scope="module")
def small_chunks(sample):
    return tabiya.learn(sample, "chunks", lists=tabiya.RelevanceLists([("bK", ["bgp"])]))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("ply_range", lambda plies: plies[::-1]),
        ("ply_range", lambda plies: "12"),
        ("seen", lambda array: array.astype(float)),
        ("heads", lambda array: array.astype(np.int8)),
        ("heads", lambda array: array * np.nan),
        ("heads", lambda array: array[1:]),
    ],
)
def test_neural_models(models, tmp_path, name, damage):
    models["neural"].save(path := tmp_path / "m")
    with safetensors.safe_open(path, "numpy") as file:
        fields = json.loads(file.metadata()["tabiya"])
    del fields["sha256"]  # as in the first files, which had no checksum
    arrays = safetensors.numpy.load(path.read_bytes())
    holder = arrays if name in arrays else fields
    holder[name] = damage(holder[name])
    safetensors.numpy.save_file(arrays, path, {"tabiya": json.dumps(fields)})
    with pytest.raises(tabiya.InputError, match=f"m: is damaged .*{name}"):
        tabiya.load_model(path)
