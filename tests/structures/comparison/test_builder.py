import json
from collections import Counter
from dataclasses import replace
from itertools import groupby

import chess
import networkx as nx
import pytest
import scipy
from support import slow_attributes, slow_holds

import tabiya
from tabiya.datasets.whole_games import opening_moves
from tabiya.structures.comparison import samples
from tabiya.structures.comparison.records import Link


def boards(moves):
    board = chess.Board()
    yield board.copy(stack=False)
    for move in moves:
        board.push(move)
        yield board.copy(stack=False)


def stay_of(pattern, values):
    """The first run of eight positions from ply 15 that have the pattern: its ends, and its colours."""
    runs = []
    for is_reversed, wanted in enumerate((pattern, pattern.mirrored())):
        for holds, run in groupby(range(15, len(values)), lambda ply, p=wanted: slow_holds(p, values[ply])):
            plies = list(run)
            if holds and len(plies) >= 8:
                runs.append((plies[0], plies[-1], is_reversed))
    return min(runs, default=None)


def is_begun(step, moves, before, ply):
    """Whether the step's piece sets out at this ply, and makes the rest as its next moves within 12."""
    square, legs = step.origin, list(step.legs)
    if (
        before[ply].piece_at(square) != chess.Piece(step.piece, step.colour)
        or moves[ply].from_square != square
    ):
        return False
    for move, board in list(zip(moves, before, strict=False))[ply : ply + 24]:
        if move.to_square == square:
            return False
        if move.from_square == square:
            leg = legs.pop(0)
            if move.to_square != leg.target or (leg.capture and not board.is_capture(move)):
                return False
            if not legs:
                return True
            square = leg.target
    return False


@pytest.fixture(scope="module")
def replayed(tables, comparison):
    """Each game of the first model, cut at move 21: its moves, its boards, and its stays by structure."""
    games = []
    for row in range(len(tables["alike"])):
        moves = tables["alike"].moves(row)[:42]
        seen = list(boards(moves))
        values = [slow_attributes(board) if board.ply() >= 15 else None for board in seen]
        stays = enumerate(stay_of(structure.pattern, values) for structure in comparison.structures)
        games.append((moves, seen, {place: stay for place, stay in stays if stay}))
    return games


def test_structures_and_links_are_counted_as_python_chess_finds_them(comparison, replayed):
    sample, found = comparison.sample(), [stays for *_, stays in replayed]
    assert Counter(place for stays in found for place in stays) == Counter(
        dict(enumerate(sample.structure_games))
    )
    links = Counter((a, b) for stays in found for a in stays for b in stays if stays[a] < stays[b])
    assert links
    assert {(link.source, link.target): link.games for link in sample.links} == links


def test_plans_are_counted_as_python_chess_finds_them(comparison, replayed):
    counted = comparison.sample().plan_games
    assert sum(map(sum, counted)) > 20
    for place, structure in enumerate(comparison.structures):
        for mapped, games in zip(structure.plans, counted[place], strict=True):
            expected = 0
            for moves, seen, stays in replayed:
                first, last, is_reversed = stays.get(place, (0, -1, False))
                [step] = (mapped.plan.mirrored() if is_reversed else mapped.plan).steps
                plies = range(first, min(last + 1, 42))
                expected += any(is_begun(step, moves[: last + 1], seen, ply) for ply in plies)
            assert games == expected, mapped.plan


def test_r_is_over_peoples_commonest_and_tells_like_games_from_unlike(comparison, model_name):
    shares = comparison.to_frame()[:12]
    assert shares["people"].is_monotonic_decreasing
    for name in ("alike", model_name, "other people"):
        assert comparison[name].structure_r.mean == pytest.approx(
            scipy.stats.pearsonr(shares[name], shares["people"])[0]
        )
    for name in ("alike", "other people"):
        assert comparison[name].structure_r.mean > 0.9 and not comparison[name].differences
        low, high = comparison[name].plan_ratio.interval
        assert low < 1 < high
    assert comparison[model_name].structure_r.interval[1] < comparison["alike"].structure_r.interval[0]


def test_a_model_without_e4_lacks_the_structures_that_have_it(comparison, model_name):
    def verdicts(contrast):
        found = [row for row in contrast.differences if row.kind == "structure"]
        return {
            row.verdict for row in found if "[wep=4]" in str(comparison.structures[row.structure].pattern)
        }

    assert verdicts(comparison[model_name]) == {"lacks"}
    assert verdicts(comparison.contrast("alike", model_name)) == {"more"}


def test_a_structure_that_people_never_have_is_invented(tables, tmp_path):
    stonewall = "d4 d5 e3 e6 f4 f5 c3 c6 Nf3 Nf6 Bd3 Bd6 O-O O-O" + " Ne5 Ne4 Nf3 Nf6" * 7
    (tmp_path / "model.pgn").write_text(f'[Event "?"]\n\n{stonewall} *\n\n' * 30)
    model = tabiya.read_games(tmp_path / "model.pgn")
    with pytest.warns(tabiya.TabiyaWarning, match="Every game of model begins 1. d4 d5 2. e3"):
        found = tabiya.compare_atlases(tables["people"], {"model": model}, moves=21, structures=3)
    [invented] = [row for row in found["model"].differences if row.verdict == "invents"]
    structure = found.structures[invented.structure]
    assert (invented.games, invented.against_games, structure.is_common) == (30, 0, False)
    assert chess.Board(structure.fen).pieces(chess.PAWN, chess.WHITE).issuperset([chess.D4, chess.F4])
    assert found["model"].structure_r is None
    assert tabiya.structure_route(found, 0, invented.structure) is None
    assert all(path.stat().st_size for path in tabiya.write_comparison(found, tmp_path))


def test_games_are_of_one_length_and_one_opening(tables):
    people, opening = tables["people"], opening_moves("1. d4 Nf6 2.c4 c5")
    cut = samples.of_equal_length("people", people, moves=30, opening=opening, fewest=1)
    lines = (people.moves(row) for row in range(len(people)))
    wanted = ["d2d4", "g8f6", "c2c4", "c7c5"]
    expected = [line[:60] for line in lines if len(line) >= 60 and list(map(str, line[:4])) == wanted]
    assert [cut.moves(row) for row in range(len(cut))] == expected


def test_the_second_sample_shares_no_game_with_the_first(tables):
    doubled = tables["people"].take([*range(250), *range(250)])
    first, second = samples.split_people(doubled, 100, seed=0)
    assert 95 <= len(second) <= 100 and len(first) + len(second) == 500
    assert not set(first.fingerprints) & set(second.fingerprints)


def test_a_coarse_route_leaps_and_a_granular_one_takes_small_steps(comparison):
    def link(source, target, moves):
        plan = moves and tabiya.ChessPlan.parse(moves)
        return Link(
            source=source,
            target=target,
            games=1,
            changes=int(bool(moves)),
            moves=plan,
            swaps_colours=False,
            excerpts=(),
        )

    links = (
        link(0, 1, "e4"),
        link(1, 2, "f4"),
        link(2, 3, "e5"),
        link(0, 3, None),
        link(0, 2, "e4, f4, ...f5"),
        link(3, 4, None),
    )
    sample = replace(comparison.sample(), links=links, structure_games=(9,) * len(comparison.structures))
    small = replace(comparison, samples=(sample,))

    def ends(*arguments):
        steps = tabiya.structure_route(small, *arguments)
        return [(step.link.source, step.link.target, step.is_backwards) for step in steps]

    assert ends(0, 3, "coarse") == [(0, 3, False)]
    assert ends(0, 4, "granular") == [(0, 1, False), (1, 2, False), (2, 3, False), (3, 4, False)]
    assert ends(1, 3, "coarse") == [(1, 2, False), (2, 3, False)]
    assert ends(4, 0, "coarse") == [(3, 4, True), (0, 3, True)]


@pytest.mark.parametrize("kind", ["coarse", "granular"])
def test_every_step_has_the_models_own_games_behind_it(comparison, tables, kind):
    joined = nx.Graph((link.source, link.target) for link in comparison.sample().links)
    games = {int(number) + 1: row for row, number in enumerate(tables["alike"].ids)}
    for end in range(1, len(comparison.structures)):
        steps = tabiya.structure_route(comparison, 0, end, kind)
        assert (steps is not None) == (end in nx.node_connected_component(joined, 0))
        for step in steps or ():
            for (example, text), excerpt in zip(step.examples, step.link.excerpts, strict=True):
                moves = tables["alike"].moves(games[example.number])
                seen = list(boards(moves))
                before, after = seen[excerpt.first_ply], seen[excerpt.last_ply]
                assert text == before.variation_san(moves[excerpt.first_ply : excerpt.last_ply]).replace(
                    ". ", "."
                )
                for board, place in ((before, step.link.source), (after, step.link.target)):
                    pattern, values = comparison.structures[place].pattern, slow_attributes(board)
                    assert slow_holds(pattern, values) or slow_holds(pattern.mirrored(), values)


def test_it_is_read_back_whole_and_a_damaged_file_is_refused(comparison, tmp_path):
    comparison.save(tmp_path / "structures.json")
    assert tabiya.read_comparison(tmp_path) == comparison
    data = json.loads((tmp_path / "structures.json").read_text("utf-8"))
    data["samples"][1]["links"][0]["target"] = 999
    (tmp_path / "structures.json").write_text(json.dumps(data))
    with pytest.raises(tabiya.InputError, match="damaged"):
        tabiya.read_comparison(tmp_path)


def test_bad_arguments_are_refused_by_name(tables):
    people, model = tables["people"], tables["alike"]
    for models, options, message in (
        ({}, {}, "`models`"),
        ({"people": model}, {}, "'people' is taken"),
        ({"a": "games.pgn"}, {}, "read_games"),
        ({"a": model}, {"moves": 5}, "`moves`"),
        ({"a": model}, {"opening": "1. e5"}, "'e5'"),
        ({"a": model.take(range(5))}, {}, "it takes 20"),
    ):
        with pytest.raises(tabiya.TabiyaError, match=message):
            tabiya.compare_atlases(people, models, **options)
