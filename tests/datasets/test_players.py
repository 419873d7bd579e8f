"""Whom a name means, and whose side a concept is on."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import chess
import pytest
from support import DATA, games_in, needs_data

import tabiya
from tabiya.datasets import shards
from tabiya.datasets.readers.sources import ShardReader

WHITE_GIFT = "1. d4 d5 2. e3 e6 3. Bd3 Nf6 4. Nf3 Be7 5. O-O O-O 6. Bxh7+ Kxh7"
BLACK_GIFT = "1. d4 d5 2. e3 e6 3. Nf3 Bd6 4. Be2 Nf6 5. O-O Bxh2+ 6. Kxh2 O-O"
SISTERS = ["Polgar, Judit", "Polgar,Ju", "Judit Polgar", "Polgar, Sofia", "Polgar,S", "Polgar, Zsuzsa"]


def write(path, games):
    path.write_text(
        "".join(
            f'[Date "2001.01.01"]\n[Round "{number}"]\n[White "{white}"]\n[Black "{black}"]\n'
            f'[Result "{result}"]\n\n{moves} {result}\n\n'
            for number, (white, black, moves, result) in enumerate(games)
        )
    )
    return path


def with_white(path, names):
    return write(path, [(name, "Other", WHITE_GIFT, "1-0") for name in names])


@dataclass(frozen=True)
class Gift(tabiya.BaseConcept):
    """Listed once for each colour, as the library's concepts are."""

    side: str

    @property
    def id(self):
        return f"gift({self.side})"

    name = id

    def evaluate(self, positions):
        return tabiya.Pattern.parse("[h7=wB]" if self.side == "white" else "[h2=bB]").evaluate(positions)

    def mirrored(self):
        return Gift("black" if self.side == "white" else "white")

    def to_json(self):
        return {"side": self.side}


@pytest.fixture
def gifts(tmp_path):
    """Magnus gives the bishop in games 0 and 2, and wins them. His opponents give it in 1 and 3."""
    return write(
        tmp_path / "gifts.pgn",
        [
            ("Carlsen,M", "Anand,V", WHITE_GIFT, "1-0"),
            ("Anand,V", "Carlsen, Magnus", WHITE_GIFT, "1-0"),
            ("Anand,V", "Carlsen,M", BLACK_GIFT, "0-1"),
            ("Magnus Carlsen", "Anand,V", BLACK_GIFT, "1/2-1/2"),
        ],
    )


@pytest.mark.parametrize(
    ("options", "games", "scorer"),
    [
        ([], [0, 2], "Carlsen"),
        (["--player-as", "white"], [0, 2], "Carlsen"),
        (["--player-as", "black"], [1, 3], "Carlsen's opponent"),
        (["--player-as", "played"], [0, 1], "White"),
        (["--player-colour", "white"], [0], "Carlsen"),
        (["--player-colour", "black"], [1], "Carlsen's opponent"),
        (["--result", "0-1"], [2], "Carlsen"),
    ],
)
def test_white_in_a_concept_is_the_player_unless_a_colour_is_given(cli, gifts, options, games, scorer):
    found = cli("find", gifts, "--player", "Carlsen", "--plan", "Bxh7+", *options, "--json")
    assert ([match["game"] for match in found["matches"]], found["scorer"]) == (games, scorer)


def test_the_score_is_the_players_and_the_games_are_as_played(cli, gifts, tmp_path):
    result = cli("find", gifts, "--player", "Carlsen", "--plan", "Bxh7+", "-o", "found.pgn")
    assert "Carlsen scores 100.0%" in result.stdout
    written = games_in((tmp_path / "found.pgn").read_text())[1]
    assert (written.headers["Black"], written.headers["Result"]) == ("Carlsen,M", "0-1")
    assert chess.Board().variation_san(written.mainline_moves()) == BLACK_GIFT
    row = tabiya.find(tabiya.read_games(gifts, player="Carlsen"), tabiya.concepts_called("Bxh7+")).first(2)[1]
    assert (row["black"], row["result"], row["move"], row["ply"]) == ("Carlsen,M", "0-1", 5, 10)


def test_where_trend_and_mining_take_the_players_side(gifts):
    games, gift = tabiya.read_games(gifts, player="Carlsen"), tabiya.Pattern.parse("[h7=wB]")
    positions = games.where(gift).positions()
    assert positions.game.tolist() == [0, 2]
    assert positions.as_played().fen(1) == games_in(BLACK_GIFT)[0].end().parent.parent.board().fen()
    by_year = tabiya.trend(games, gift).query("by == 'year'")
    assert (by_year["matching"].tolist(), by_year["score"].tolist()) == ([2], [1.0])
    mined = tabiya.mine(games.where(gift), None, squares=True, max_length=1)
    assert (mined.positions, mined.baseline.results.wins) == (2, 2)


def test_a_motif_of_either_colour_is_the_players_own(gifts):
    motif = tabiya.Motif("gift", (tabiya.Pattern.parse("[h7=wB]"),))
    assert tabiya.find(tabiya.read_games(gifts), motif).games == 4
    games = tabiya.read_games(gifts, player="Carlsen")
    assert tabiya.find(games, motif).to_frame()["game"].tolist() == [0, 2]
    assert games.where(motif).table().ids.tolist() == [0, 2]
    as_black = tabiya.read_games(gifts, player="Carlsen", player_colour="black")
    assert as_black.where(motif).table().ids.tolist() == [2]


def test_games_to_compare_with_have_both_colours_too(gifts, random_file):
    others = tabiya.read_games(random_file).turned_like(tabiya.read_games(gifts, player="Carlsen"))
    assert 0.3 < others.positions(move=5).games.turned.mean() < 0.7


def test_a_name_of_several_people_is_refused_with_their_names(cli, tmp_path):
    file = with_white(tmp_path / "a.pgn", SISTERS)
    listed = r'"Polgar, Judit" \(3 games\), "Polgar, Sofia" \(2 games\), "Polgar, Zsuzsa" \(1 game\)'
    with pytest.raises(tabiya.InputError, match=listed.replace("Polgar, Judit", "[JP].{11,12}")):
        tabiya.read_games(file, player="Polgar").table()
    for command in (["find", "--plan", "d4"], ["atlas", "-o", "book"], ["import", "-o", "corpus"]):
        assert "--pool-players" in cli(*command, file, "--player", "polgar", status=1).stderr
    assert cli("find", file, "--plan", "d4", "--player", "Polgar", "--pool-players", "--json")["games"] == 6


@pytest.mark.parametrize(
    ("names", "player", "games"),
    [
        (SISTERS, "Polgar, Judit", [0, 1, 2]),
        (SISTERS, "Sofia Polgar", [3, 4]),
        (["Kasparov, Gary", "Kasparov Garry", "Kasparov,G", "Kasparov"], "Kasparov", [0, 1, 2, 3]),
        (["Karpov, Anatoly", "Karpov,Ana", "Karpov Anatoli", "Karpov,Va"], "Anatoly Karpov", [0, 1, 2]),
        (["Timman, Jan H", "Timman,J", "Timman Jan H (NED)", "Timman,T"], "Timman, Jan H", [0, 1, 2]),
        (["Petrosian, Tigran V", "Petrosian, Tigran L", "Petrosian,TL"], "Petrosian, Tigran V", [0]),
        (["Vallejo Pons,F", "Vallejo, Francisco"], "Vallejo", [0, 1]),
        (["Tal, Mihail", "Shaked, Tal", "Tal Mikhail", "Shaked Tal (USA)"], "Tal", [0, 2]),
        (["Stockfish 8", "Stockfish 15.1", "Stockfish dev-20240509"], "Stockfish", [0, 1, 2]),
        (["Stockfish 8", "Stockfish 1.8", "Stockfish dev-2025-8e3e"], "Stockfish 8", [0]),
        (["magnus", "magnus-fan"], "magnus", [0]),
        (["Ivanov, Alexander", "Ivanov,AV USA", "Petrushin, Alexander I"], "Ivanov, Alexander", [0, 1]),
        (["Smith, Adam", "Smith, John A"], "Adam Smith", [0]),
        (["Garcia Gonzalez,G", "Garcia Martinez,G"], "Garcia Martinez, Gil", [1]),
        (["Fedoseev,Vl3", "Fedoseev,A"], "Vladimir Fedoseev", [0]),
    ],
)
def test_one_persons_spellings_are_one_player(tmp_path, names, player, games):
    assert (
        tabiya.read_games(with_white(tmp_path / "a.pgn", names), player=player).table().ids.tolist() == games
    )


@pytest.mark.parametrize(
    "names",
    [
        ["Wang, Yue", "Wang, Yu"],
        ["Wang Hao", "Wang Yue", "Wang"],
        ["Wang, Daniel", "Wang, Daniela"],
        ["Wang,A", "Wang,M"],
        ["Wang, Tigran V", "Wang,TL"],
    ],
)
def test_names_that_are_only_alike_are_different_people(tmp_path, names):
    with pytest.raises(tabiya.InputError, match="matches several players"):
        tabiya.read_games(with_white(tmp_path / "a.pgn", names), player="Wang").table()


def test_a_rare_namesake_is_named_and_left_out_also_across_the_board(tmp_path):
    rare = [("Carlsen,H", "Other", WHITE_GIFT, "1-0"), ("Carlsen,H", "Carlsen,M", WHITE_GIFT, "1-0")]
    file = write(tmp_path / "a.pgn", rare + [("Carlsen,M", "Other", WHITE_GIFT, "1-0")] * 50)
    games = replace(tabiya.read_games(file, player="Carlsen"), reader=ShardReader(shard_bytes=1_000))
    with pytest.warns(tabiya.TabiyaWarning, match='and not "Carlsen,H"'):
        found = tabiya.find(games, tabiya.concepts_called("Bxh7+"))
    assert (found.games, found.searched) == (50, 51)


@pytest.mark.parametrize(
    ("player", "games", "left_out"),
    [
        ("Gurevich, Daniel", [0], '"Gurevich,D" (2 games)'),
        ("Dmitry Gurevich", [1], '"Gurevich,D" (2 games)'),
        ("Gurevich,D", [2, 3], '"Gurevich, Daniel" (1 game), "Gurevich, Dmitry" (1 game)'),
        ("Li Chao", [4], '"Li Chao2" (1 game)'),
    ],
)
def test_a_spelling_that_may_be_anothers_is_named_and_left_out(tmp_path, player, games, left_out):
    names = ["Gurevich, Daniel", "Gurevich, Dmitry", "Gurevich,D", "Gurevich,D", "Li Chao", "Li Chao2"]
    with pytest.warns(tabiya.TabiyaWarning, match=re.escape(f"and not {left_out}.")):
        table = tabiya.read_games(with_white(tmp_path / "a.pgn", names), player=player).table()
    assert table.ids.tolist() == games


def test_an_initial_that_also_fits_another_abbreviation_is_taken_with_a_notice(tmp_path):
    file = with_white(tmp_path / "a.pgn", ["Nakamura, Hikaru", "Nakamura,H", "Nakamura,Ha"])
    with pytest.warns(tabiya.TabiyaWarning, match='"Nakamura,H" were taken, but may be "Nakamura,Ha"'):
        assert tabiya.read_games(file, player="Hikaru Nakamura").table().ids.tolist() == [0, 1]


def test_a_limit_gives_no_count_of_the_part_that_was_read(tmp_path):
    file = with_white(tmp_path / "a.pgn", ["Carlsen,H"] + ["Carlsen,M"] * 100)
    games = replace(
        tabiya.read_games(file, player="Carlsen", limit=40), reader=ShardReader(shard_bytes=1_000)
    )
    with pytest.warns(tabiya.TabiyaWarning, match="""Took "Carlsen,M" for 'Carlsen', and not "Carlsen,H\""""):
        assert len(games.table()) == 40


def check_the_list(path, surname):
    """Each listed name gives the listed number of games, under spellings that no other name gives."""
    with pytest.raises(tabiya.InputError, match="several players") as refusal:
        tabiya.read_games(path, player=surname).table()
    listed = dict(re.findall(r'"([^"]+)" \((\d+) game', str(refusal.value)))
    spellings = Counter()
    for name, count in listed.items():
        games = tabiya.read_games(path, player=name)
        assert len(games.table()) == int(count), name
        spellings.update(games.report.spellings)
    assert set(spellings.values()) == {1}
    return listed


def test_each_listed_name_gives_the_listed_games(tmp_path):
    names = ["Li Shilong", "Li Chao2", "Li Chao2", "Li Chao", "Li,Di", "Li,Dan", "Li,D", "Li", "Peng,Li"]
    listed = check_the_list(with_white(tmp_path / "a.pgn", names), "Li")
    assert listed == {"Li Chao2": "2"} | dict.fromkeys(
        ["Li Shilong", "Li Chao", "Li,Di", "Li,Dan", "Li,D"], "1"
    )


@needs_data
def test_each_listed_name_gives_the_listed_games_among_masters(cli, tmp_path):
    cli("import", DATA / "games" / "masters-01.pgn.zst", "-o", "masters")
    surnames = ("Gurevich", "Li", "Ivanov", "Sokolov")
    lists = {surname: check_the_list(tmp_path / "masters", surname) for surname in surnames}
    assert (lists["Gurevich"]["Gurevich,Daniel"], lists["Li"]["Li Shilong"]) == ("25", "12")


def test_a_player_with_black_gets_his_own_concepts_and_his_own_score(cli, gifts):
    sought = (gifts, "--player", "Carlsen", "--player-colour", "black", "--plan", "...Bxh2+")
    assert re.search(
        r"Carlsen scores 100.0% .*\+1 =0 -0; in all the games, 50.0%", cli("find", *sought).stdout
    )
    assert cli("find", *sought, "--json")["player_results"]["wins"] == 1
    assert re.search(r"Carlsen scores.*\n.*\n2000 +2 +50.0% +100.0% +50.0%", cli("trend", *sought).stdout)


def test_a_trend_leaves_out_the_opponents_twin_of_a_concept(gifts):
    twins = [Gift("white"), Gift("black")]
    by_year = tabiya.trend(tabiya.read_games(gifts, player="Carlsen"), twins).query("by == 'year'")
    assert by_year[["concept", "matching", "score"]].to_numpy().tolist() == [["gift(white)", 2, 1.0]]


@pytest.mark.parametrize(
    ("options", "games"),
    [
        ({}, [0, 1]),
        ({"player_as": "black"}, [0, 1]),
        ({"player_colour": "black"}, [0]),
        ({"player_colour": "white"}, [1]),
    ],
)
def test_a_chapter_of_a_players_atlas_means_the_players_side(tmp_path, options, games):
    shuffle = " Nf3 Nf6 Ng1 Ng8" * 6
    blacks, whites = "1. e4 c5" + shuffle, "1. c4 e5" + shuffle
    played = [
        ("Other", "Tal", blacks),
        ("Tal", "Other", whites),
        ("Tal", "Other", blacks),
        ("Other", "Tal", whites),
    ]
    file = write(tmp_path / "a.pgn", [(*game, "1-0") for game in played])
    stored = {"name": "With the Sicilian", "pattern": "[c5=bP] & [e4=wP]", "player_side": "black"}
    chapter = tabiya.Structure.from_json(tabiya.Structure.from_json(stored).to_json())
    tal = tabiya.read_games(file, player="Tal", **options)
    assert tabiya.find(tal, chapter).to_frame()["game"].tolist() == games
    assert tal.where(chapter).table().ids.tolist() == games
    assert tabiya.ConceptSet([chapter]).measured(tal.positions(move=10))[0].count == len(games)


@needs_data
def test_every_chapter_of_a_players_atlas_finds_its_own_games(tmp_path):
    games = tabiya.read_games(DATA / "games" / "carlsen.pgn.zst", player="Carlsen", limit=1_000)
    book = tabiya.atlas(games, structures=8)
    book.save(tmp_path / "atlas.json")
    found = tabiya.find(games, list(tabiya.read_concepts(tmp_path / "atlas.json")))
    assert {chapter.player_side for chapter in book} == {"white", "black"}
    assert [results.total for results in found.results_by_concept] == [chapter.games for chapter in book]


def test_a_namesake_who_comes_late_in_a_long_input_is_still_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "GAMES_AHEAD", 2)
    file = with_white(tmp_path / "a.pgn", ["Polgar, Judit"] * 20 + ["Polgar, Sofia"] * 20)
    with pytest.raises(tabiya.InputError, match="matches several players"):
        replace(tabiya.read_games(file, player="Polgar"), reader=ShardReader(shard_bytes=1_000)).table()


@needs_data
def test_carlsens_own_greek_gifts():
    games = tabiya.read_games(DATA / "games" / "carlsen.pgn.zst", player="Carlsen")
    found = tabiya.find(games, tabiya.concepts_called("Bxh7+")).to_frame()
    # By python-chess: Bxh7+ in 20 of his games with White, and ...Bxh2+ in 14 with Black.
    assert found["turned"].value_counts().to_dict() == {False: 20, True: 14}
