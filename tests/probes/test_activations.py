"""Cached activations are the subject's own, or are computed again."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from foreign_models import byte_pairs, write_model

import tabiya
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.probes.activations import Activations

DAMAGE = {
    "cut in half": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "one bit changed": lambda data: data[:101] + bytes([data[101] ^ 64]) + data[102:],
    "doubled": lambda data: 2 * data,
    "emptied": lambda data: b"",
}


def check_cache(subject, positions, cache, layer="block1"):
    expected = subject.activations(positions, [layer])[layer].astype(np.float16)
    assert np.array_equal(Activations(subject, positions, cache)[layer], expected)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_computed_again(tiny_net, sample, tmp_path, damage):
    subject = tabiya.load_subject(tiny_net)
    check_cache(subject, sample[:8], tmp_path)
    (path,) = tmp_path.glob("*/*.f16")
    whole = path.read_bytes()
    path.write_bytes(DAMAGE[damage](whole))
    with pytest.warns(tabiya.TabiyaWarning, match="computed again"):
        check_cache(subject, sample[:8], tmp_path)
    assert path.read_bytes() == whole


def test_a_whole_file_is_used_and_another_layers_is_not(tiny_net, sample, tmp_path):
    subject = tabiya.load_subject(tiny_net)
    Activations(subject, sample[:8], tmp_path).compute(["block1", "block2"])
    first, second = sorted(tmp_path.glob("*/*.f16"))
    second.write_bytes(first.read_bytes())
    written = first.stat().st_ino
    for layer in ("block1", "block2"):
        check_cache(subject, sample[:8], tmp_path, layer)
    assert first.stat().st_ino == written


def test_probe_run_gives_the_same_scores_after_its_cache_is_damaged(tiny_net, cli):
    line = ["probe", "run", SAMPLE_PATH, "--net", tiny_net, "--pattern", "[bK=g8]", "--layers", "stem"]
    line += ["--positions", 100, "-o", "out", "--json"]
    expected = cli(*line)
    for number, path in enumerate(sorted(Path("out/activations").glob("*/*.f16"))):
        path.write_bytes(DAMAGE["zeroed" if number % 2 else "cut in half"](path.read_bytes()))
    assert cli(*line) == expected


def test_a_game_with_its_colours_exchanged_is_another_input(tiny_net, tmp_path):
    path = tmp_path / "game.pgn"
    path.write_text('[White "A"]\n[Black "B"]\n\n1. e4 c5 2. Nf3 d6 *\n')
    for colour in ("white", "black"):
        positions = tabiya.read_games(path, player="B", player_as=colour).positions(ply=3)
        check_cache(tabiya.load_subject(tiny_net), positions, tmp_path / "cache")


def test_a_network_that_was_edited_after_loading_is_another_network(tiny_net, sample, tmp_path):
    check_cache(tabiya.load_subject(tiny_net), sample[:4], tmp_path)
    edited = tabiya.load_subject(tiny_net)
    edited.module.stem.weight[0] = 0
    check_cache(edited, sample[:4], tmp_path)


def test_the_same_weights_under_another_config_are_another_model(sample, tmp_path):
    config = write_model(tmp_path / "model", "gpt2", byte_pairs()) / "config.json"
    for heads in (2, 4):
        config.write_text(json.dumps(json.loads(config.read_text()) | {"n_head": heads}))
        subject = tabiya.load_subject(config.parent, text="uci")
        check_cache(subject, sample.shifted(-36)[:2], tmp_path / "cache")


def test_a_probe_is_scored_on_the_games_that_it_was_not_fitted_on(sample, sample_pgn, tmp_path):
    """The labels are coin flips, which a probe with more features than rows learns by heart."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        module = torch.nn.Sequential(torch.nn.Linear(64, 600), torch.nn.ReLU())
    subject = tabiya.TorchSubject(
        name="wide",
        module=module,
        encode=lambda positions: torch.tensor(positions.squares).float(),
        taps={"out": ""},
        view="white",
    )
    flips = tabiya.Target("flip", np.random.default_rng(0).integers(2, size=len(sample)) * 1.0, "white")
    fitted, lines = np.arange(200), [tuple(game.mainline_moves()) for game in sample_pgn]
    new = np.flatnonzero([line not in lines[:200] for line in lines])
    tabiya.fit_probe(sample[fitted], subject, flips.take(fitted), kind="ols").save(tmp_path / "probe")
    (probe,) = tabiya.load_probes(tmp_path / "probe", subject)
    forgetful = replace(probe, seen=np.empty(0, np.int64))
    with pytest.warns(tabiya.TabiyaWarning, match=f"Left out {400 - len(new)} of the 400 games"):
        assert probe.score(sample, flips) == pytest.approx(forgetful.score(sample[new], flips.take(new)))
    assert probe.score(sample, flips) < 0.6 < 0.7 < probe.score(sample, flips, seen=True)
    with pytest.raises(tabiya.EmptySelectionError, match="the probe learned from all"):
        probe.score(sample.shifted(-2)[fitted], flips.take(fitted))
