"""The atlas: its counts against search and python-chess, and its statistics on planted games."""

import importlib.util
import inspect
import json
import random
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache

import chess
import chess.pgn
import numpy as np
import pytest
from support import needs_prolog

import tabiya
from tabiya.datasets.filters import Plies
from tabiya.errors import EmptySelectionError, InputError, MissingDependencyError, TabiyaWarning
from tabiya.loading.names import concepts_called
from tabiya.structures import names
from tabiya.structures.atlas import read_atlas
from tabiya.structures.book import write_book
from tabiya.structures.builder import atlas
from tabiya.structures.chapter_games import ChapterGames, RouteCounts
from tabiya.structures.chapters import Share
from tabiya.structures.plan_selection import choose_plans
from tabiya.structures.plans import ChessPlan
from tabiya.structures.scores import expected_scores

CARLSBAD = "d4 d5 c4 e6 Nc3 Nf6 cxd5 exd5 Bg5 c6 e3 Be7 Bd3 O-O Nf3 Nbd7 O-O Re8 Qc2 Nf8 h3"
LEVEL, BLUNDER = "Be6 Rfe1 Rc8 Rab1 Ra8", "Bxh3 gxh3 Rc8 Rab1 Ra8"
MINORITY_ATTACK, WAITING = "b4 Rc8 b5 Ra8", "Kh1 Rc8 Kg1 Ra8"
HANGING = "b6 Rfe1 c5 dxc5 bxc5"
FRENCH = "e4 e6 d4 d5 e5 c5 c3 cxd4 cxd4 Nc6 Nf3 Bd7 Be2 Nge7 O-O Nf5 Nc3 Be7 Be3 O-O Rc1 Rc8"


@cache
def board_after(moves):
    board = chess.Board()
    for san in moves.split():
        board.push_san(san)
    return board


def scripted(moves, result, rng, *, turned=False, **tags):
    """These moves and then ten quiet ones at random, as PGN. Turned, the colours are exchanged."""
    board = board_after(moves).copy(stack=False)
    for _ in range(10):
        if quiet := list(board.generate_legal_moves(~board.pawns, ~board.occupied_co[not board.turn])):
            moves += " " + board.san_and_push(rng.choice(quiet))
    if turned:
        moves, result = moves.translate(str.maketrans("12345678", "87654321")), result[::-1]
        tags |= {"FEN": chess.Board().mirror().fen(), "SetUp": "1"}
    header = "".join(f'[{name} "{value}"]\n' for name, value in (tags | {"Result": result}).items())
    return f"{header}\n{moves} {result}\n\n"


def read(tmp_path, texts, name="games.pgn", **filters):
    (tmp_path / name).write_text("".join(texts))
    return tabiya.read_games(tmp_path / name, **filters)


def toss(rng, chance=0.5):
    return "1-0" if rng.random() < chance else "0-1"


def plan_named(structure, text):
    return next(plan for plan in structure.plans if str(plan) == text)


@pytest.fixture(scope="module")
def games():
    return tabiya.sample_games()


@pytest.fixture(scope="module")
def book(games):
    return atlas(games)


def test_the_sample_is_the_modern_benoni_with_its_plans(book):
    benoni = book[0]
    assert str(benoni.pattern) == "[wcp=0] & [wdp=5] & [wep=4] & [bcp=5] & [bdp=6|7] & [bep=0]"
    assert "...Nb8-d7-e5" in map(str, benoni.plans)
    assert book["modern BENONI"] is benoni
    assert benoni.plans.to_frame()["games"].tolist() == [plan.games for plan in benoni.plans]
    assert book.to_frame()["games"].tolist() == [structure.games for structure in book]
    assert benoni.plans[0]._repr_svg_().count("rotate(") == benoni.plans[0].plan.size()
    with pytest.raises(InputError, match="no structure in this atlas is named 'Stonewall'"):
        book["Stonewall"]


def test_a_structure_has_the_games_that_search_finds(games, book):
    covered = set()
    for structure in book:
        found = tabiya.find(games, structure, ply="15-60", min_duration=8, colours="either")
        results = found.results_as_given
        assert structure.games == found.games
        assert structure.results == (results.wins, results.draws, results.losses)
        covered.update(found.to_frame()["game"])
    assert book.covered_games == len(covered)


def test_a_plan_has_the_games_in_which_it_begins_while_the_structure_stands(games, book):
    structure, table = book[0], games.table()
    stays = tabiya.find(games, structure, ply="15-60", min_duration=8).to_frame().set_index("game")
    positions = tabiya.Positions.of(table.take(stays.index), Plies(ply="15-60"))
    first, duration = (stays[name].to_numpy()[positions.row] for name in ("ply", "duration"))
    positions = positions[(positions.ply >= first) & (positions.ply < first + duration)]
    assert len(stays) == structure.games and len(structure.plans) >= 5
    for plan in structure.plans:
        assert ChessPlan.parse(str(plan), 12) == plan.plan and plan.plan.side == plan.side
        begins = plan.plan.move_plies(positions)[:, 0] == positions.ply + 1
        assert plan.games == len(set(positions.row[begins]))
        assert not any(other.plan.implies(plan.plan) for other in structure.plans if other is not plan)


def test_model_games_play_their_plans_and_setups_are_met(games, book):
    for structure in book:
        for game in structure.model_games:
            board = game.board().mirror() if game.reversed else game.board()
            assert structure.evaluate(tabiya.Positions.from_fens([board]))[0]
            for played in game.plans:
                moves = [chess.Move.from_uci(game.moves[ply - 1]) for ply in played.plies]
                assert [(move.from_square, move.to_square) for move in moves] == [
                    arrow[:2] for arrow in played.plan.arrows()
                ]
    assert book[0].model_games and book[0].setups
    for setup in book[0].setups:
        assert tabiya.find(games, setup.pattern).games >= setup.share * book[0].games


def test_it_is_stored_whole_and_its_concepts_keep_their_names(book, tmp_path):
    book.save(tmp_path / "atlas.json")
    assert read_atlas(tmp_path) == book
    tabiya.ConceptSet([book[0], book[0].plans[0]]).save(tmp_path / "concepts.json")
    structure, plan = tabiya.read_concepts(tmp_path / "concepts.json")
    assert (structure.name, structure.id, plan.id) == (book[0].name, book[0].id, book[0].plans[0].id)
    data = book.to_json()
    data["structures"][0]["games"] = "many"
    (tmp_path / "atlas.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match="is damaged"):
        read_atlas(tmp_path)


def test_batches_and_threads_change_nothing(games, book, monkeypatch):
    for module in ("discovery", "builder"):
        monkeypatch.setattr(f"tabiya.structures.{module}.BATCH_GAMES", 70)
    assert atlas(games, scheduler="threads", workers=3) == book


def test_without_prolog_names_come_from_openings(games, monkeypatch):
    def missing():
        raise MissingDependencyError("no SWI-Prolog")

    monkeypatch.setattr(names.Rules, "read", missing)
    with pytest.warns(TabiyaWarning, match="Without SWI-Prolog"):
        assert atlas(games, structures=1)[0].name == "Modern Benoni: d5 e4 v c5 d6"


def test_too_few_games_are_refused(games, tmp_path):
    with pytest.raises(EmptySelectionError, match="there are 30, and it needs at least 100"):
        atlas(tabiya.read_games(*games.sources, limit=30))
    with pytest.raises(EmptySelectionError, match="lower `min_games`"):
        atlas(read(tmp_path, ['[Result "*"]\n\n1. e4 e5 *\n\n'] * 150))
    with pytest.raises(EmptySelectionError, match="bare positions"):
        atlas(read(tmp_path, [chess.STARTING_FEN + "\n"] * 150, "positions.fen"))


def test_games_drawn_at_random_have_no_plans(games):
    table, rng = games.table(), np.random.default_rng(0)
    background = RouteCounts.of(table)
    for _ in range(10):
        rows = np.sort(rng.choice(len(table), 70, replace=False))
        visits = ChapterGames(
            games=table.take(rows),
            reversed=np.zeros(70, bool),
            first=np.full(70, 15),
            last=np.full(70, 40),
            expected=np.full(70, 0.5),
            held_out=np.zeros(70, bool),
            in_background=np.ones(70, bool),
        )
        assert [choose_plans(visits, side, background) for side in chess.COLORS] == [[], []]


@pytest.mark.parametrize("true_gain", [0, 0.4])
def test_a_plan_of_the_side_that_is_winning_is_not_a_cause(tmp_path, true_gain):
    """White nearly always advances when a piece up, and then wins. From level positions it gains so much."""
    rng, texts, scores = random.Random(1), [], {True: [], False: []}
    for _ in range(700):
        is_ahead = rng.random() < 0.4
        advances = rng.random() < (0.95 if is_ahead else 0.3)
        result = toss(rng, 1 if is_ahead else 0.4 + true_gain * advances)
        moves = f"{CARLSBAD} {BLUNDER if is_ahead else LEVEL} {MINORITY_ATTACK if advances else WAITING}"
        texts.append(scripted(moves, result, rng, turned=rng.random() < 0.3))
        scores[advances].append(result == "1-0")
    assert np.mean(scores[True]) - np.mean(scores[False]) > 0.3  # as a plain comparison would have it
    [structure] = atlas(read(tmp_path, texts))
    plan = plan_named(structure, "b2-b4-b5")
    low, high = plan.score.excess.interval
    assert (structure.games, plan.games, plan.first_move) == (700, len(scores[True]), 14)
    assert low < true_gain < high < low + 0.45
    assert plan.score.is_significant == bool(true_gain)
    assert plan.answers[0].name == "...Rc8-a8"


def test_expected_scores_follow_ratings_and_colour(tmp_path):
    rng, texts, truth = random.Random(2), [], []
    for _ in range(3000):
        gap = rng.choice([-200, 0, 200])
        truth.append(1 / (1 + 10 ** (-(gap + 100) / 400)))
        result = toss(rng, truth[-1])
        texts.append(
            f'[WhiteElo "{2000 + gap}"]\n[BlackElo "2000"]\n[Result "{result}"]\n\n1. e4 {result}\n\n'
        )
    assert expected_scores(read(tmp_path, texts).table()) == pytest.approx(truth, abs=0.03)


@needs_prolog
def test_the_map_leads_from_the_carlsbad_to_hanging_pawns(tmp_path, cli):
    rng = random.Random(3)
    lines = [LEVEL] * 80 + [HANGING] * 40
    texts = [
        scripted(f"{CARLSBAD} {line}", "*", rng, turned=number % 4 == 0) for number, line in enumerate(lines)
    ]
    found = atlas(read(tmp_path, texts))
    [route] = found.routes("Carlsbad", "hanging pawns")
    assert str(route) == "Carlsbad structure → (...c6-c5, d4xc5, ...b6xc5) → Hanging pawns"
    assert (route.transitions[0].games, route.share) == (40, pytest.approx(1 / 3))
    assert found.routes("hanging", "Carlsbad") == []
    assert list(found.graph().edges(data="games")) == [(0, 1, 40)]
    printed = cli("atlas", tmp_path / "games.pgn", "-o", "book", "--json")
    assert [(entry["name"], entry["games"]) for entry in printed["structures"]] == [
        ("Carlsbad structure", 120),
        ("Hanging pawns", 40),
    ]
    assert {path.name for path in (tmp_path / "book").glob("[!.]*")} == {
        "atlas.html",
        "atlas.json",
        "map.gexf",
        "games.pgn",
        "study-white.pgn",
        "study-black.pgn",
    }
    assert cli("route", "book", "1", "hanging", "--json")["routes"][0]["games"] == [40]


@needs_prolog
def test_a_player_has_each_side_of_a_structure_in_both_colours(games, tmp_path):
    rng, texts, scores = random.Random(4), [], defaultdict(list)
    reversed_games = defaultdict(int)
    chances = {
        "With the Carlsbad structure": 0.9,
        "Against the Carlsbad structure": 0.5,
        "With the French chain": 0.1,
    }
    for name in rng.choices(list(chances), k=300):
        turned, has_it = rng.random() < 0.4, name.startswith("With")
        result = toss(rng, chances[name] if has_it else 1 - chances[name])
        players = (
            {"White": "Pupil", "Black": "Other"} if has_it != turned else {"White": "Other", "Black": "Pupil"}
        )
        moves = FRENCH if "French" in name else f"{CARLSBAD} {LEVEL}"
        texts.append(scripted(moves, result, rng, turned=turned, **players))
        reversed_games[name] += turned
        scores[name].append((result == "1-0") == has_it)
    found = atlas(read(tmp_path, texts, player="Pupil"), against=games)
    assert {structure.name for structure in found} == set(chances)
    for name, chance in chances.items():
        assert found[name].games == len(scores[name])
        assert found[name].score.score == pytest.approx(np.mean(scores[name]))
        assert found[name].score.is_significant == (chance != 0.5)
        assert found[name].player_side == ("white" if name.startswith("With") else "black")
    verdicts = {preference.name: preference for preference in found.preferences}
    assert {verdicts[name].verdict for name in chances} == {"seeks"}
    benoni = verdicts["With the Modern Benoni structure"]
    against = verdicts["Against the Modern Benoni structure"]
    assert (benoni.player_side, against.player_side) == ("black", "white")
    assert benoni.pattern == against.pattern and "[wdp=5]" in str(benoni.pattern)
    write_book(found, tmp_path / "atlas.html")
    page = (tmp_path / "atlas.html").read_text("utf-8")
    for name, won in scores.items():
        assert f"Pupil wins {sum(won)}, draws 0 and loses {len(won) - sum(won)}." in page
        assert f"with the colours reversed, in {reversed_games[name]}." in page
    assert "Pupil’s plans" in page and "The opponent’s plans" in page
    assert "White wins" not in page and "White’s plans" not in page
    as_black = found.player.black_games / 300
    pattern = benoni.pattern
    elsewhere = tabiya.find(games, pattern, ply="15-60", min_duration=8, colours="either").games / 400
    assert (benoni.verdict, benoni.against_share) == ("avoids", pytest.approx(as_black * elsewhere))


def test_atlas_is_a_plain_function():
    assert inspect.isfunction(tabiya.atlas) and tabiya.atlas is atlas
    assert importlib.util.find_spec("tabiya.atlas") is None


@pytest.mark.parametrize("choice", [("--result", "1-0"), ("--player", "Pupil", "--result", "win")])
def test_games_chosen_by_their_result_have_no_scores(tmp_path, cli, choice):
    rng = random.Random(5)
    lines = [f"{CARLSBAD} {LEVEL} {rng.choice([MINORITY_ATTACK, WAITING])}" for _ in range(150)]
    read(tmp_path, [scripted(line, "1-0", rng, White="Pupil") for line in lines])
    printed = cli("atlas", "games.pgn", *choice, "-o", "book").stdout
    found, page = read_atlas(tmp_path / "book"), (tmp_path / "book" / "atlas.html").read_text("utf-8")
    assert found.chosen_by_result and found[0].plans
    assert {part.score for part in [*found, *found[0].plans, found.player] if part} == {None}
    for text in (printed, page):
        assert "chosen by their result" in text
        assert not re.search("beyond chance|was expected|Too few games|Scores (above|unlike)", text)


def test_an_atlas_is_a_file_of_concepts(games, book, tmp_path, cli):
    book.save(tmp_path / "atlas.json")
    assert list(tabiya.read_concepts("atlas.json")) == [structure.bare() for structure in book]
    assert concepts_called(f"atlas.json:{book[1].name}") == [book[1].bare()]
    assert book[1].name in cli("find", *games.sources, "--concepts", "atlas.json").stdout
    (tmp_path / "atlas.json").write_text(json.dumps(book.to_json() | {"structures": [{}]}))
    with pytest.raises(InputError, match="is damaged"):
        tabiya.read_concepts("atlas.json")


def test_route_says_which_of_several_chapters_it_took(book, tmp_path, cli):
    titles = ["With the chain", "Against the chain", *(f"Other {place}" for place in range(2, len(book)))]
    chapters = tuple(replace(chapter, title=title) for chapter, title in zip(book, titles, strict=True))
    replace(book, structures=chapters).save(tmp_path / "atlas.json")
    said = " ".join(cli("route", ".", "chain", "3").stderr.split())
    assert "Took 1. With the chain for 'chain'. It also matches 2. Against the chain." in said
    assert not cli("route", ".", "against", "3").stderr


@pytest.mark.parametrize(
    ("share", "title"), [(0.25, "Pirc"), (0.18, "Pirc and others"), (0.05, "Pirc and others")]
)
def test_an_opening_with_few_of_the_games_does_not_name_a_chapter_alone(monkeypatch, share, title):
    monkeypatch.setattr(names, "_formations", lambda fens: [None])
    pattern, fen = tabiya.Pattern.parse("[wep=4] & [bdp=6]"), "4k3/8/3p4/8/4P3/8/8/4K3 w - - 0 1"
    [named] = names.names_of([names.StructureSketch(pattern, fen, (Share("Pirc", 10, share),), None)])
    assert named.name == f"{title}: e4 v d6"


def test_a_single_structure_is_singular(games, cli):
    assert cli("atlas", *games.sources, "--structures", 1, "-o", "book").stdout.startswith("1 structure, in")


def test_a_path_is_not_games(games):
    with pytest.raises(InputError, match=r"`games` .*read_games"):
        tabiya.atlas("games.pgn")
    with pytest.raises(InputError, match=r"`against` .*read_games"):
        tabiya.atlas(games, against="games.pgn")


def test_plans_look_ahead_and_a_structure_at_once_does_not(book):
    assert book[0].plans[0].looks_ahead() and book[0].plans[0].plan.looks_ahead()
    assert not book[0].at_once().looks_ahead()
