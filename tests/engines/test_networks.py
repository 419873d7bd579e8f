import gzip
import json

import chess
import numpy as np
import pytest
import torch
from nets import slow_forward, write_net
from support import BENONI_FEN, DATA, needs_data

import tabiya
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.fen import decode_move
from tabiya.datasets.filters import Plies
from tabiya.datasets.variations import turned_games
from tabiya.engines.planes import input_masks, input_planes, move_indices


@pytest.fixture(scope="module")
def records():
    lines = (DATA / "reference/lc0-outputs.jsonl").read_text().splitlines()
    return [(row, tabiya.Boards.after(row["start_fen"], row["moves"])) for row in map(json.loads, lines)]


@needs_data
def test_planes_and_move_indices_are_lc0s(records):
    for record, boards in records:
        masks = input_masks(boards, record["history_fill"])[0].view(np.uint64).tolist()
        assert masks == [int(mask, 16) for mask in record["input_masks"]], record["id"]
        assert (input_planes(boards)[0, 109] == record["rule50"]).all()
        moves = boards.legal_moves().moves
        indices = zip(moves[0].tolist(), move_indices(boards, moves)[0].tolist(), strict=True)
        assert {decode_move(move).uci(): index for move, index in indices} == record["policy_index"]


@needs_data
@pytest.mark.parametrize("name", ["maia-1100", "maia-1500", "maia-1900", "meangirl-8"])
def test_outputs_are_lc0s(name, records):
    for fill in ("fen_only", "no", "always"):
        chosen = [pair for pair in records if pair[0]["history_fill"] == fill]
        network = tabiya.load_network(DATA / "nets" / f"{name}.pb.gz", fill=fill)
        found = network.evaluate(tabiya.Boards.concat([boards for _, boards in chosen]))
        for row, (record, _) in enumerate(chosen):
            expected = record["nets"][name]
            logits = {
                decode_move(m).uci(): x
                for m, x in zip(found.moves[row].tolist(), found.logits[row], strict=True)
                if m
            }
            assert logits == pytest.approx(expected["logits"], abs=1e-3)
            assert found.value[row] == pytest.approx(expected["q"], abs=5e-4)
            assert (
                found.wdl is None
                if expected["wdl"] is None
                else np.allclose(found.wdl[row], expected["wdl"], atol=5e-4)
            )


@pytest.mark.parametrize(
    ("se", "wdl", "encoding"),
    [(True, True, 1), (False, False, 1), (True, True, 2), (True, True, 3), (True, True, 4)],
    ids=["se", "classical", "float16", "bfloat16", "float32"],
)
def test_each_shape_and_encoding_computes_what_the_format_says(se, wdl, encoding, tmp_path, sample):
    arrays = []
    network = tabiya.load_network(
        write_net(tmp_path / "a.pb.gz", se=se, wdl=wdl, dense_policy=True, kept=arrays, encoding=encoding)
    )
    planes = network.planes(sample[:2])
    for outputs in (network.module(planes), network.fast(planes)[:2]):
        for found, expected in zip(outputs, slow_forward(arrays, planes[1].numpy(), se), strict=True):
            assert np.allclose(found[1], expected, atol=1e-4)


def test_the_fast_tower_gives_every_layer_of_the_plain_one(tiny_net, sample):
    subject = tabiya.load_subject(tiny_net)
    plain = tabiya.TorchSubject.activations(subject, sample[:70], subject.layers)
    for name, values in subject.activations(sample[:70], subject.layers).items():
        assert np.allclose(values, plain[name], atol=1e-4), name
    planes = subject.encode(sample[:5])
    assert torch.allclose(subject.network.fast(planes)[0], subject.module(planes)[0], atol=1e-4)


def test_positions_from_games_carry_their_history(sample):
    moves = [move.uci() for move in sample.earlier_moves(3)]
    replayed = tabiya.Boards.after(sample.games.start(sample.row[3]).fen(), moves)
    assert np.array_equal(input_masks(tabiya.Boards.of(sample[3])), input_masks(replayed))
    assert not np.array_equal(input_masks(replayed), input_masks(tabiya.Boards.after(sample.fen(3))))


@pytest.mark.parametrize(
    ("kinds", "named"),
    [({3: 6}, "a transformer"), ({3: 5}, "ONNX"), ({4: 3}, "attention policy"), ({1: 3}, "input format 3")],
)
def test_other_kinds_are_refused_by_name(kinds, named, tmp_path):
    with pytest.raises(tabiya.InputError, match=named):
        tabiya.load_network(write_net(tmp_path / "a.pb.gz", kinds=kinds))


def test_damaged_files_get_a_clear_error(tiny_net, tmp_path):
    whole = tiny_net.read_bytes()
    for data, cause in (
        (whole[:999], "cut short"),
        (b"<html>", "not an lc0"),
        (gzip.compress(gzip.decompress(whole)[:5]), "damaged"),
    ):
        (tmp_path / "a.pb.gz").write_bytes(data)
        with pytest.raises(tabiya.InputError, match=cause):
            tabiya.load_network(tmp_path / "a.pb.gz")


def test_maia_is_taken_from_the_cache_by_name(tiny_net, tmp_path, monkeypatch):
    (tmp_path / "networks").mkdir()
    (tmp_path / "networks/maia-1300.pb.gz").write_bytes(tiny_net.read_bytes())
    monkeypatch.setenv("TABIYA_CACHE", str(tmp_path))
    assert tabiya.load_network("maia-1300").name == "maia-1300"
    with pytest.raises(tabiya.InputError, match="maia-1100 to maia-1900"):
        tabiya.load_network("maia-2000")


def test_net_eval(cli, tiny_net):
    found = cli("net", "eval", tiny_net, "--fen", BENONI_FEN, "--moves", "a2a4", "--json")
    assert sum(found["policy"].values()) == pytest.approx(1)
    board = chess.Board(BENONI_FEN)
    board.push_uci("a2a4")
    assert set(found["policy"]) == {move.uci() for move in board.legal_moves}
    assert found["value"] == pytest.approx(found["wdl"][0] - found["wdl"][2], abs=1e-6)
    mated = ["net", "eval", tiny_net, "--moves", "1. f3 e5 2. g4 Qh4#"]
    assert cli(*mated, "--json")["policy"] == {}
    assert cli(*mated).stdout.endswith("There is no legal move.\n")


def test_probabilities_are_the_softmax_under_either_name(tiny_net):
    output = tabiya.load_network(tiny_net).evaluate_fen()
    expected = torch.tensor(output.logits / 2).softmax(1).numpy()
    assert np.allclose(output.probabilities(2), expected)
    assert np.allclose(output.probabilities(2), expected)


def test_as_a_policy_a_network_gives_the_same_however_its_games_are_turned(tiny_net, random_file):
    network, games = tabiya.load_network(tiny_net), tabiya.read_games(random_file, limit=3).table()
    played, turned = (
        Decisions.of(tabiya.Positions.of(table, Plies(ply="0-9")))
        for table in (games, turned_games(games, np.array([True, False, True])))
    )
    for decisions in (played, turned):
        found = decisions.padded(network.probabilities(decisions))
        expected = network.evaluate(decisions.positions.as_played()).probabilities()
        np.testing.assert_allclose(np.sort(found), np.sort(expected), atol=1e-6)
    np.testing.assert_allclose(
        played.padded(network.probabilities(played)),
        network.evaluate(played.positions).probabilities(),
        atol=1e-6,
    )
