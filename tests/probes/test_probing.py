import json
import random

import chess
import networkx as nx
import numpy as np
import pytest
import torch
from support import BENONI_FEN, FIANCHETTO, slow_attributes, slow_holds

import tabiya
from tabiya.datasets.boards import PIECE_WORTH, movers_view
from tabiya.datasets.sample import SAMPLE_PATH
from tabiya.probes.counterfactuals import break_selector
from tabiya.probes.validation import raw_board

SHELTER = tabiya.Pattern.parse("[bK=g8] & [bkB=g7]")


@pytest.fixture(scope="module")
def positions():
    return tabiya.sample_positions(tabiya.sample_games(), 1200)


def from_movers_side(positions, row):
    board = positions.board(row)
    return board if board.turn else board.mirror()


class Planted(torch.nn.Module):
    """One unit is on for Black's king on g8 with the bishop on g7, and the value follows it. One is idle."""

    def __init__(self):
        super().__init__()
        self.hidden = torch.nn.Sequential(torch.nn.Linear(773, 2), torch.nn.ReLU())
        with torch.no_grad():
            self.hidden[0].weight.zero_()
            self.hidden[0].weight[0, [64 * 11 + chess.G8, 64 * 8 + chess.G7]] = 1
            self.hidden[0].weight[1, chess.A2] = 1
            self.hidden[0].bias.copy_(torch.tensor([-1.0, 0]))

    def forward(self, x):
        return 0.5 * self.hidden(x)[:, 0]


@pytest.fixture(scope="module")
def planted():
    return tabiya.TorchSubject(
        name="planted",
        module=Planted(),
        encode=lambda some: torch.from_numpy(raw_board(some, "mover")).float(),
        taps={"hidden": "hidden"},
        read_out=lambda value, _: tabiya.Outputs(value),
        on_squares=lambda x: x[:, :768].view(-1, 12, 64).sum(1),
    )


def test_targets_are_turned_to_the_movers_view(positions):
    some = positions[::6]
    boards = [from_movers_side(some, row) for row in range(len(some))]
    basic = {one.name: one.values.tolist() for one in tabiya.basic_targets(some)}
    worth = dict(enumerate((1, 3, 3, 5, 9, 0), 1))
    assert basic["material"] == [
        sum(worth[p.piece_type] * (2 * p.color - 1) for p in b.piece_map().values()) for b in boards
    ]
    assert basic["mobility"] == [b.legal_moves.count() for b in boards]
    assert basic["can_castle"] == [b.has_castling_rights(chess.WHITE) for b in boards]
    assert basic["squares_attacked"] == [
        sum(b.is_attacked_by(chess.WHITE, s) for s in chess.SQUARES) for b in boards
    ]
    (target,) = tabiya.concept_targets([SHELTER], some)
    held = [sum(slow_holds(one, slow_attributes(b)) for one in SHELTER.selectors) for b in boards]
    assert (target.values.tolist(), target.near_misses.tolist()) == (
        [n == 2 for n in held],
        [n == 1 for n in held],
    )


def test_a_planted_concept_is_found_and_another_is_not(planted, positions):
    targets = tabiya.concept_targets([SHELTER, tabiya.Pattern.parse("[whp=3]")], positions)
    there, absent = tabiya.run_probes(positions, planted, targets, with_context=True).results
    assert there.score == there.near_miss == 1
    assert there.random_net < 0.95
    assert abs(there.shuffled - 0.5) < 0.08
    assert absent.interval[0] < absent.score < absent.interval[1] < 0.8 < 0.99 < absent.raw_board
    assert 0.5 < there.context < 1


def test_use_is_found_for_the_unit_that_the_value_reads_and_not_for_the_idle_one(planted, positions):
    targets = tabiya.concept_targets([SHELTER, tabiya.Pattern.parse("[wap=2]")], positions)
    used, idle = tabiya.check_use(positions, planted, targets)
    assert (used.tcav, used.erased.value.mean, used.added.value.mean) == pytest.approx((1, -0.5, 0.5))
    assert [one.change.value.mean for one in used.counterfactuals] == pytest.approx([-0.5, -0.5, 0])
    assert set(np.argsort(used.saliency)[-2:]) == {chess.G8, chess.G7}
    assert abs(idle.erased.value.mean) < 0.15
    assert idle.counterfactuals[0].change.value_size.mean == 0


def test_discovery_explains_the_planted_unit(planted, positions):
    factors = tabiya.discover(positions, planted, factors=2)
    (factor,) = (one for one in factors if one.pattern == str(SHELTER))
    assert factor.fit > 0.99
    assert abs(factor.shuffled) < 0.25
    assert all(slow_holds(SHELTER, slow_attributes(chess.BaseBoard(fen))) for fen in factor.top)


def test_counterfactual_boards_are_legal_and_break_one_selector():
    pattern = tabiya.Pattern.parse(
        f"{FIANCHETTO} & [wcp=0] & [c4=-] & [wQ!=c2]".replace("[c4=-]", "[h3=-]").replace(
            "[wcp=0]", "[bep=0]"
        )
    )
    board = chess.Board(
        BENONI_FEN.replace("1np1/", "2p1/").replace("pp3pbp", "p4pbp").replace("PP1NBPPP", "PP1NBP1P")
    )
    for selector in pattern.selectors:
        changed = break_selector(board, pattern, selector, random.Random(1))
        assert changed.is_valid()
        assert [one for one in pattern.selectors if not slow_holds(one, slow_attributes(changed))] == [
            selector
        ]


def write_table(path, positions, separator=","):
    lead = (
        PIECE_WORTH[positions.squares].sum(1)
        + (positions.squares[:, :32] == 1).sum(1)
        - (positions.squares[:, 32:] == 7).sum(1)
    )
    rows = (
        f"{positions.fen(row)}|{positions.game[row]}|{lead[row] + 0.5 * (row % 2) - 0.25}|x"
        for row in range(len(positions))
    )
    text = "FEN|Game|lead|note\n" + "\n".join(rows)
    path.write_text(text.replace(".", "," if separator == ";" else ".").replace("|", separator))
    return path


def test_a_table_in_whites_view_gets_a_warning_until_that_is_said(cli, tiny_net, tmp_path, random_file):
    table = write_table(
        tmp_path / "t.csv", tabiya.sample_positions(tabiya.read_games(random_file), 1500), ";"
    )
    line = ["probe", "run", table, "--net", tiny_net, "--targets", table, "--layers", "stem", "-o", "out"]
    assert "fit far better turned round" in cli(*line).stderr
    wrong = json.loads((tmp_path / "out/results.json").read_text())["results"]
    assert "turned round" not in cli(*line, "--view", "white").stderr
    (right,) = cli(*line, "--view", "white", "--json")["results"]
    assert [row["target"] for row in wrong] == ["lead"]
    assert wrong[0]["raw_board"] < 0.3 < 0.8 < right["raw_board"]


def test_a_table_joins_to_games_and_gains_their_history(positions, tmp_path):
    some = positions[positions.ply > 30][:50]
    joined = tabiya.read_table(write_table(tmp_path / "t.csv", some)).joined(tabiya.sample_games())
    assert np.array_equal(joined.positions.steps, some.ply)
    assert np.array_equal(
        movers_view(joined.positions.squares, some.white_to_move),
        movers_view(some.squares, some.white_to_move),
    )


def test_activations_are_cached_by_subject_and_positions(planted, positions, tmp_path):
    calls = []
    subject = tabiya.TorchSubject(
        name="counted",
        module=planted.module,
        taps=planted.taps,
        encode=lambda some: calls.append(len(some)) or planted.encode(some),
    )
    counts = []
    for some in (positions[:300], positions[:300], positions[:301]):
        tabiya.run_probes(some, subject, tabiya.concept_targets([SHELTER], some), cache=tmp_path)
        counts.append(len(calls))
    assert 0 < counts[0] == counts[1] < counts[2]


def test_the_commands_fill_one_report(cli, tiny_net, tmp_path, concepts, page):
    concepts.save(tmp_path / "c.json")
    shared = [SAMPLE_PATH, "--net", tiny_net, "--positions", 500, "-o", "out", "--json"]
    found = cli("probe", "run", *shared, "--targets", "c.json", "--targets", "basic", "--top", 4)["results"]
    assert {row["layer"] for row in found} == {"stem", "block1", "block2"}
    assert {
        "target",
        "layer",
        "probe",
        "metric",
        "score",
        "interval",
        "raw_board",
        "random_net",
        "shuffled",
    } <= set(found[0])
    assert cli("probe", "use", *shared, "--pattern", SHELTER)["uses"][0]["erased"]["policy"]["mean"] > 0
    assert len(cli("probe", "discover", *shared, "--factors", 2)["factors"]) == 2
    page.goto((tmp_path / "out/report.html").as_uri())
    assert page.locator("table.heat tr").count() == 1 + len(found) // 3
    assert (
        page.locator("h2", has_text="Factor 2").count()
        == page.locator("h2", has_text="Does tiny use").count()
        == 1
    )
    cli("graph", "c.json", "--no-names", "--scores", "out", "-o", "c.gexf")
    scores = dict(nx.read_gexf(tmp_path / "c.gexf").nodes(data="tiny score"))
    assert scores[found[-1]["id"]] == max(row["score"] for row in found if row["id"] == found[-1]["id"])
    assert "Did you mean 'block1'" in cli("probe", "run", *shared[:-1], "--layers", "blok1", status=1).stderr


def test_numbers_are_read_as_spreadsheets_write_them(tmp_path):
    cells = ["(1.5)", "1.5-", "−1.5", "１.５", "n/a"]
    (tmp_path / "t.csv").write_text(
        "fen,x,y\n" + "".join(f"{BENONI_FEN.replace('-', '–')},{cell},3 cp\n" for cell in cells), "utf-8"
    )
    with pytest.warns(tabiya.TabiyaWarning, match="y is no target"):
        assert np.array_equal(
            tabiya.read_table(tmp_path / "t.csv").columns["x"],
            [-1.5, -1.5, -1.5, 1.5, np.nan],
            equal_nan=True,
        )
