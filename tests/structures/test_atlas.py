"""The atlas: its counts against search and python-chess, and its statistics on planted games."""

import importlib.util
import inspect
import json
import random
import re
from dataclasses import replace

import chess
import chess.pgn
import numpy as np
import pytest
from scripted_games import (
    BLUNDER,
    CARLSBAD,
    HANGING,
    LEVEL,
    MINORITY_ATTACK,
    WAITING,
    board_after,
    read,
    scripted,
    toss,
)

import tabiya
from tabiya.errors import EmptySelectionError, InputError
from tabiya.loading.names import concepts_called
from tabiya.structures.atlas import read_atlas
from tabiya.structures.builder import atlas
from tabiya.structures.chapter_games import ChapterGames, RouteCounts
from tabiya.structures.plan_selection import choose_plans
from tabiya.structures.scores import expected_scores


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
    assert str(benoni.pattern) == "[wcp=0] & [wdp=5] & [wep=2|3|4] & [bcp=4|5] & [bdp=6|7] & [bep=0]"
    assert benoni.name == "Modern Benoni structure" and benoni.plans
    assert book["modern BENONI"] is benoni
    assert benoni.plans.to_frame()["games"].tolist() == [plan.games for plan in benoni.plans]
    assert book.to_frame()["games"].tolist() == [structure.games for structure in book]
    assert benoni.plans[0]._repr_svg_().count("rotate(") == benoni.plans[0].plan.size()
    with pytest.raises(InputError, match="no structure in this atlas is named 'Stonewall'"):
        book["Stonewall"]


def ids(moments):
    return moments.columns().ids.tolist()


def test_a_structure_and_each_variant_have_the_games_that_search_finds(games, book):
    covered = set()
    for structure in book:
        found = tabiya.find(games, structure, colours="either")
        results = found.results_as_given
        assert structure.games == found.games
        assert structure.results == (results.wins, results.draws, results.losses)
        covered.update(found.to_frame()["game"])
    assert book.covered_games == len(covered)
    assert len(book[0].variants) >= 3
    for variant in book[0].variants:
        found = tabiya.find(games, variant.pattern, ply="15-60", min_duration=8, colours="either")
        assert ids(variant.moments) == sorted(found.to_frame()["game"]) and variant.games == found.games
        assert set(ids(variant.moments)) <= set(ids(book[0].moments))
        assert variant.pattern.implies(book[0].pattern)


def test_a_variant_says_what_differs(book):
    variants = {variant.name: variant for variant in book[0].variants}
    fianchetto = variants["With the white e-pawn held back"]
    assert fianchetto.difference.startswith("White has a pawn on e2 or e3")
    assert chess.Board(fianchetto.fen).piece_at(chess.E4) is None
    assert fianchetto.opening == "Modern Benoni" and len(variants) == len(book[0].variants)


def test_a_position_finds_its_chapter_in_either_colours(book):
    board = board_after("d4 Nf6 c4 c5 d5 e6 Nc3 exd5 cxd5 d6 Nf3 g6 g3")
    for shown, is_reversed in ((board.fen(), False), (board.mirror(), True)):
        match = book.locate(shown)
        assert (match.place, match.reversed) == (0, is_reversed)
        assert match.variant.name == "With the white e-pawn held back"
        assert match.side_of(chess.WHITE) == ("black" if is_reversed else "white")
    assert book.locate(chess.STARTING_FEN) is None
    with pytest.raises(InputError):
        book.locate("no position")


def test_an_edge_counts_the_games_that_play_its_moves(games, book):
    table = games.table()
    assert book.transitions
    for edge in book.transitions:
        every, named = edge.moments.columns(), edge.moves_moments.columns()
        assert edge.games == len(every.ids) >= edge.moves_games == len(named.ids) >= 3
        assert {example.game for example in edge.examples} <= set(named.ids) and edge.examples
        for game, leaves, arrives, _ in zip(*named, strict=True):
            board, moves = chess.Board(), table.moves(game)
            played = iter((move.from_square, move.to_square) for move in moves[leaves:arrives])
            assert all(arrow[:2] in played for arrow in edge.moves.arrows())
            for ply, move in enumerate(moves[:arrives], 1):
                board.push(move)
                if ply in (leaves, arrives):
                    assert book.locate(board).place == (edge.source if ply == leaves else edge.target)


def test_the_isolani_is_one_chapter_and_its_score_says_whose_it_is(tmp_path):
    rng, queens_gambit = random.Random(6), "d4 d5 c4 dxc4 e3 c5 Bxc4 cxd4 exd4 e6 Nf3 Nf6 O-O Be7 Nc3 O-O"
    tarrasch = "e4 e6 d4 d5 Nd2 c5 exd5 exd5 Ngf3 Nc6 dxc5 Bxc5 Nb3 Bd6 Be2 Nge7"
    texts = [scripted(queens_gambit, "1-0", rng) for _ in range(70)]
    texts += [scripted(tarrasch, "0-1", rng) for _ in range(40)]
    [isolani] = found = atlas(read(tmp_path, texts))
    assert found["IQP"] is found["isolani"] is isolani and isolani.name == "Isolated queen's pawn"
    assert [(variant.name, variant.games) for variant in isolani.variants] == [
        ("With a black e-pawn", 70),
        ("With a black c-pawn", 40),
    ]
    assert (isolani.results, isolani.reversed_games) == ((110, 0, 0), 40)
    assert found.to_frame()["score_for"][0] == isolani.side_name("white") == "the side with the isolated pawn"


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


def test_batches_threads_and_temporary_files_change_nothing(games, book, monkeypatch):
    for module in ("collection", "transitions"):
        monkeypatch.setattr(f"tabiya.structures.{module}.BATCH_GAMES", 70)
    monkeypatch.setattr("tabiya.structures.collection.HELD_BYTES", 100_000)
    monkeypatch.setattr("tabiya.structures.collection.GATHERED_GAMES", 100)
    assert atlas(games, scheduler="threads", workers=3) == book


def test_structures_found_in_a_sample_are_counted_in_all_the_games(games, book, monkeypatch):
    monkeypatch.setattr("tabiya.structures.builder.DISCOVERY_GAMES", 100)
    [benoni] = atlas(games, structures=1)
    assert benoni.moments == book[0].moments
    largest = benoni.variants[0]
    assert largest.games == tabiya.find(games, largest.pattern, ply="15-60", min_duration=8).games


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
        "games",
        "games.pgn",
        "study-white.pgn",
        "study-black.pgn",
    }
    assert cli("route", "book", "1", "hanging", "--json")["routes"][0]["games"] == [40]
    assert "→ Hanging pawns (40 games)" in cli("route", "book", "minority attack", "2").stdout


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
