import re
from dataclasses import replace

import chess
import networkx as nx
import pytest
from support import games_in

import tabiya
from tabiya.datasets.tags import game_title
from tabiya.rules.conditions import MoveExample, PlanConditions, SoundRule
from tabiya.stats import Estimate
from tabiya.structures.atlas import read_atlas
from tabiya.structures.book import words, write_atlas, write_book, write_map, write_study
from tabiya.structures.book.pages import Book
from tabiya.structures.chapters import Plans, SideScore

SIDES = ("the side with more space", "the side with the majority")


def study_of(book, tmp_path, **options):
    write_study(book, tmp_path / "games.pgn", **options)
    return games_in((tmp_path / "games.pgn").read_text("utf-8"))


def test_the_folder_has_six_files_with_the_games_and_a_file_is_no_folder(book, tmp_path):
    paths = write_atlas(book, tmp_path / "new" / "book")
    assert {path.name for path in paths} == {
        "atlas.html",
        "atlas.json",
        "games.pgn",
        "map.gexf",
        "study-white.pgn",
        "study-black.pgn",
    }
    assert sorted([*paths, paths[0].with_name("games")]) == sorted((tmp_path / "new" / "book").glob("[!.]*"))
    assert [structure.name for structure in read_atlas(paths[0].parent)] == [s.name for s in book]
    with pytest.raises(tabiya.InputError, match="name of a folder"):
        write_atlas(book, paths[0])


def test_the_study_has_the_games_as_played_with_arrows_for_their_plans(book, tmp_path, awkward_name):
    games, models = study_of(book, tmp_path), [game for structure in book for game in structure.model_games]
    assert (games[0].headers["White"], games[0].headers["Event"]) == (awkward_name, "two lines")
    assert {games[0].headers["Orientation"], games[1].headers["Orientation"]} == {"white", "black"}
    for game, model in zip(games, models, strict=True):
        assert not game.errors and tuple(move.uci() for move in game.mainline_moves()) == model.moves
        nodes = {node.ply(): node for node in game.mainline()}
        assert nodes[model.key_ply].comments[0].startswith("The key position")
        for played in model.plans[:1]:
            drawn = [(arrow.tail, arrow.head) for arrow in nodes[model.key_ply].arrows()]
            assert drawn == [(arrow.tail, arrow.head) for arrow in played.plan.arrows()]
        for ply in (ply for played in model.plans for ply in played.plies):
            move = nodes[ply].move
            assert (move.from_square, move.to_square) in [(a.tail, a.head) for a in nodes[ply].arrows()]
    again = tabiya.read_games(tmp_path / "games.pgn").table()
    assert again.lengths.tolist() == [len(model.moves) for model in models]
    assert again.tags(0)["White"] == awkward_name


def test_a_study_keeps_to_lichesss_limits_and_leaves_out_no_structure_that_fits(book, tmp_path):
    short = [replace(game, moves=game.moves[: game.key_ply], plans=()) for game in book[0].model_games[:2]]
    chapter = replace(book[0], title="Very long name " * 9, model_games=tuple(short), plans=Plans())
    long = replace(book, structures=(chapter,) * 50)
    names = [game.headers["ChapterName"] for game in study_of(long, tmp_path)]
    assert [int(name.split(".")[0]) for name in names] == sorted([*range(1, 51), *range(1, 15)])
    assert max(map(len, names)) <= 80
    assert len(study_of(long, tmp_path, max_games=None)) == 100


def test_the_map_is_directed_and_styled_with_the_moves_on_its_edges(book, tmp_path):
    write_map(book, tmp_path / "map.gexf")
    graph = nx.read_gexf(tmp_path / "map.gexf", node_type=int)
    assert graph.is_directed() and [name for _, name in graph.nodes("label")] == [s.name for s in book]
    assert {(a - 1, b - 1): (edge["label"], edge["games"]) for a, b, edge in graph.edges(data=True)} == {
        (edge.source, edge.target): (str(edge.moves), edge.games) for edge in book.transitions
    }
    assert all(set(viz) == {"color", "position", "size"} for _, viz in graph.nodes("viz"))


def test_plans_join_the_map_on_request(book, tmp_path):
    write_map(book, tmp_path / "map.gexf", plans=True)
    graph = nx.read_gexf(tmp_path / "map.gexf")
    linked = {(a, graph.nodes[b]["label"]) for a, b, kind in graph.edges(data="relation") if kind == "plan"}
    assert linked == {(str(n), str(plan)) for n, structure in enumerate(book, 1) for plan in structure.plans}


def test_pawns_and_files_are_put_in_words():
    carlsbad = tabiya.Pattern.parse("[wcp=0] & [wdp=4] & [wep=2|3] & [bcp=6] & [bdp=5] & [bep=0]")
    assert words.pawns(carlsbad, "4k3/8/2p5/3p4/3P4/4P3/8/4K3 w - - 0 1") == (
        "White has pawns on d4 and e3 (or e2), and no c-pawn. Black has pawns on c6 and d5, and no e-pawn."
    )
    assert words.open_files(carlsbad) == "White has the half-open c-file; Black has the half-open e-file."
    doubled = tabiya.Pattern.parse("[wcp=3+4] & [wdp=0] & [wep=0] & [bdp=0] & [bep=0] & [bfp!=0]")
    assert words.pawns(doubled, chess.STARTING_FEN) == (
        "White has pawns on c3 and c4, and no d-pawn or e-pawn. Black has no d-pawn or e-pawn. "
        "Black's f-pawn is still on the board."
    )
    assert words.open_files(doubled) == "The d- and e-files are open."
    isolani = tabiya.Pattern.parse("[wcp=0] & [wdp=4] & [wep=0] & [bcp=0|6|7] & [bdp=0] & [bep=0|6]")
    assert words.pawns(isolani).endswith("There may be a black pawn on c6 or c7, and one on e6.")
    assert words.open_files(isolani) == "Black has the half-open d-file."


def test_aims_with_one_verb_share_it():
    aims = ["supports c4-c5", "supports e4-e5", "opens the f-file"]
    assert words.doing("the opponent", aims) == "The opponent supports c4-c5 and e4-e5, and opens the f-file."
    assert words.doing("White", aims[1:]) == "White supports e4-e5 and opens the f-file."


def test_a_score_is_given_only_if_it_is_clear_and_says_whose_it_is(mixed):
    def text(q_value):
        score = SideScore(100, 0.6, 0.5, Estimate(0.1, (0.02, 0.18)), 0.01, q_value)
        plans = Plans([replace(mixed[0].plans.of("black")[0], score=score, model_game=None)])
        chapter = replace(mixed[0], plans=plans, exchanges=(), model_games=(), score=score, sides=SIDES)
        return Book(replace(mixed, structures=(chapter,), transitions=())).chapter(0)

    assert "expected" not in text(0.3) and "The side with more space wins" in text(0.3)
    assert "The side with more space does clearly better than expected, scoring 60% against 50%" in text(0.01)
    assert "With it, the side with the majority does clearly better" in text(0.01)
    assert not re.search("(White|Black) (wins|does)", text(0.01))


def test_a_plans_rule_comes_with_a_diagram_where_it_works_and_one_where_it_fails(book, tmp_path):
    def example(fen, loss):
        return MoveExample(
            fen=fen, move="e4e5", loss=loss, line="1. e5", best="1. Kd2", reply="d6e5", game=""
        )

    boards = ("4k3/8/3p4/8/4PP2/8/8/4K3", "4k3/8/3p4/8/4P3/8/8/4K3")
    counts = {"count": 70, "share": 0.9, "held_out_count": 30, "held_out_share": Estimate(0.9, (0.8, 1))}
    works, fails = example(f"{boards[0]} w - - 0 1", 0), example(f"{boards[1]} w - - 0 1", 30)
    rule = SoundRule(
        sentence="It works when f4 <guards> e5.",
        verdict="works",
        conditions=(),
        works=works,
        fails=fails,
        **counts,
    )
    figures = {"depth": 1, "learned": 70, "held_out": 30, "share": 0.9, "seed": 0} | dict.fromkeys(
        ["auc", "raw_auc", "auc_gain"]
    )
    conditions = PlanConditions(move="e4-e5", engine="An engine", rules=(rule,), **figures)
    plans = Plans([replace(book[0].plans[0], conditions=conditions, model_game=0), *book[0].plans[1:]])
    ruled = replace(book, structures=(replace(book[0], plans=plans), *book[1:]))
    text = Book(ruled).chapter(0).partition("When e4-e5 works")[2]
    assert "It works when f4 &lt;guards&gt; e5." in text
    assert re.findall(r'data-fen="([^"]*)" data-arrows="([^"]*)"', text)[:2] == [
        (boards[0], "Ge4e5"),
        (boards[1], "Ge4e5 Rd6e5"),
    ]
    assert rule.sentence in str(study_of(ruled, tmp_path, max_games=1)[0])


@pytest.mark.parametrize(
    ("event", "date", "occasion"),
    [
        ("Moscow", "1985.09.03", "Moscow 1985"),
        ("42nd Olympiad", "2016.??.??", "42nd Olympiad 2016"),
        ("Bundesliga 2014-15", "2015.02.01", "Bundesliga 2014-15"),
        ("Reggio Emilia8485", "1984.12.30", "Reggio Emilia8485"),
        ("Bundesliga 9900", "2000.01.08", "Bundesliga 9900"),
        ("Linares '94", "1994.??.??", "Linares '94"),
        ("?", "1994.??.??", "1994"),
    ],
)
def test_a_games_title_gives_its_year_once(event, date, occasion):
    tags = {"White": "A", "Black": "B", "Event": event, "Date": date, "Result": "1/2-1/2"}
    assert game_title(tags) == f"A – B, {occasion}, ½-½"


def test_only_an_earlier_atlass_games_are_replaced(book, tmp_path, cli):
    folder, mine = tmp_path / "book", '[White "Me"]\n\n1. e4 e5 *\n'
    write_atlas(book, folder)
    study = write_atlas(book, folder)[1]
    for text in (study.read_text("utf-8") + mine, mine):
        study.write_text(text, "utf-8")
        with pytest.raises(tabiya.InputError, match="has been changed"):
            write_atlas(book, folder)
        assert study.read_text("utf-8") == text
    (tmp_path / "few.pgn").write_text(mine)  # too few for an atlas, which is found out later
    assert "has been changed" in cli("atlas", "few.pgn", "-o", folder, status=1).output


@pytest.mark.parametrize("write", [write_book, write_map, write_study])
def test_a_wrong_suffix_is_refused(book, tmp_path, write):
    with pytest.raises(tabiya.InputError, match="must end in"):
        write(book, tmp_path / "notes.txt")
    assert not list(tmp_path.iterdir())


def test_each_side_has_a_study_of_its_own_with_the_results(book, tmp_path):
    def games(**options):
        tabiya.write_study(book, path := tmp_path / f"{options.get('side')}.pgn", **options)
        return games_in(path.read_text("utf-8"))

    every = games()
    for side in ("white", "black"):
        own = games(side=side)
        assert own and list(map(str, own)) == [
            str(game) for game in every if game.headers["Orientation"] == side
        ]
        assert all(game.headers["Result"] != "*" for game in own)
