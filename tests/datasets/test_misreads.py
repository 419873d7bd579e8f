"""Files that are easy to misread in silence, and choosing games by their tags."""

import os
import shutil
import subprocess
from pathlib import Path

import chess
import numpy as np
import pytest
from support import BENONI_FEN, needs_data, needs_program

import tabiya
from tabiya.datasets.time_controls import speed_of

FILES = Path(__file__).with_name("files")
ITALIAN = "1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5"


@pytest.fixture
def read(tmp_path):
    def table(text, name="a.pgn", **options):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tabiya.read_games(tmp_path / name, strict=True, **options).table()

    return table


@pytest.mark.parametrize(
    ("name", "whites", "lengths", "results"),
    [
        ("tag-with-space", ["Alpha, A"], [10], ["1-0"]),
        ("comment-among-tags", ["w"], [2], ["1-0"]),
        ("result-0-0", ["Alpha, A"] * 2, [6, 0], [None] * 2),
        ("result-half", ["Alpha, A"] * 3, [10, 8, 10], [None] * 3),
        ("lines-without-result", [None] * 4, [2] * 4, [None] * 4),
        ("backslash-nag", ["Alpha, A"] * 2, [10, 8], ["1-0"] * 2),
        ("cp1251", ["Иванов, Пётр", "Петрова, Анна"], [10, 8], ["1-0"] * 2),
    ],
)
def test_odd_files_give_their_games(name, whites, lengths, results):
    table = tabiya.read_games(FILES / f"{name}.pgn", strict=True).table()
    assert (table.column("white").to_pylist(), table.lengths.tolist()) == (whites, lengths)
    assert table.column("result").to_pylist() == results


@pytest.mark.parametrize("name", ["White ACPL", "White.Clock", "White's coach", "White (2)", "WhiteÉquipe"])
def test_a_tag_with_an_odd_name_is_a_tag_of_its_own(read, name):
    table = read(f'[{name} "1"]\n[White "Al"]\n[{name}2 "25"]\n\n{ITALIAN} *')
    assert table.tags(0) == {name: "1", "White": "Al", f"{name}2": "25"}


@pytest.mark.parametrize(
    "aside", [" ; note\n", " {note}\n", "\n{two\nlines}\n", "\n% x\n", "\n# x\n", " // x\n"]
)
def test_comments_among_tags_do_not_end_them(read, aside):
    table = read(f'[Event "e"]{aside}[White "w"]{aside}[Black "b"]\n\n{{First}} {ITALIAN} *\n\n' * 2)
    assert [table.tags(row) for row in range(len(table))] == [{"Event": "e", "White": "w", "Black": "b"}] * 2


def test_a_game_of_only_a_comment_does_not_join_the_next(read):
    table = read(f'[Event "a"]\n[White "x"]\n\n{{A bye}}\n\n[Event "b"]\n[White "y"]\n\n{ITALIAN} *')
    assert (table.column("white").to_pylist(), table.lengths.tolist()) == (["x", "y"], [0, 6])


@pytest.mark.parametrize("result", ["0-0", "0-½", "½-0", "0-1/2", "1/2-0", "0.5-0", "-:+", "+/-", "1F-0F"])
@pytest.mark.parametrize("moves", ["", f"{ITALIAN} {{Forfeit}}", f"{ITALIAN} 4. 0-0"])
def test_a_forfeit_is_no_move_and_no_score(read, result, moves):
    table = read(f'[Event "e"]\n[Result "{result}"]\n\n{moves} {result}\n\n' * 2)
    assert table.lengths.tolist() == [0 if not moves else 6 + moves.endswith("0")] * 2
    assert table.column("result").to_pylist() == [None] * 2


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("1. e4 e5\n1. d4 d5 2. c4\n", [2, 3]),
        ("1.e4 e5 {open}\r\n\r\n1.d4 d5\r\n", [2, 2]),
        ("e4 e5 Nf3\n\nd4 d5\n", [3, 2]),
        ('[Event "e"]\n\n{Intro}\n\n1. e4\n\n1... e5 (\n1. d4 d5)\n\n2. Nf3 {\n1. c4}\n', [3]),
    ],
)
def test_a_new_first_move_starts_a_game_unless_it_is_an_aside(read, text, lengths):
    assert read(text).lengths.tolist() == lengths


@pytest.mark.parametrize(("text", "length"), [(f'[Event "e"]\n\n{ITALIAN} *', 6), (BENONI_FEN, 0)])
def test_blank_lines_before_the_first_game_are_passed_over(read, text, length):
    table = read("\n" * 70_000 + text, "a.txt")
    assert (table.lengths.tolist(), table.numbers("line").tolist()) == ([length], [70_001])


def test_epd_counters_come_only_from_their_own_operations(read):
    positions = tabiya.read_games(FILES / "counters.epd").positions()
    assert [positions.fen(row).split()[4:] for row in range(4)] == [["2", "30"]] * 2 + [["0", "1"]] * 2
    epd = chess.Board().epd()
    assert tabiya.Positions.from_fens([f'{epd} acd 12 c0 "fmvn 9"']).fen(0) == chess.STARTING_FEN
    assert read(f"{epd} dm 3; hmvc 4; fmvn 7", "a.epd").start(0).fen() == f"{epd} 4 7"


@pytest.mark.parametrize(
    ("player", "found"),
    [
        ("Wang Yue", ["Wang, Yue"]),
        ("yu wang", ["Wang, Yu"]),
        ("Wei Yi", ["Wei, Yi"]),
        ("Li Chao", ["Li, Chao"]),
        ("Soren Holm", ["Holm, Søren"]),
        ("Radoslaw Nowak", ["Nowak, Radosław"]),
    ],
)
def test_names_match_by_whole_words(player, found):
    assert tabiya.read_games(FILES / "names.pgn", player=player).table().column("white").to_pylist() == found


def test_an_initial_in_the_file_stands_for_a_word(read):
    names = ["Polgar,J", "Polgar, Ju.", "Polgar, S", "Polgar, Judit", "Polgar"]
    text = "".join(f'[White "{name}"]\n\n{ITALIAN} *\n\n' for name in names)
    assert read(text, player="Judit Polgar").ids.tolist() == [0, 1, 3]


def test_the_result_tag_wins_over_the_closing_result_with_a_notice(read):
    endings = ("1-0", "0-1", "*", "1/2-1/2")
    text = "".join(f'[Result "1-0"]\n\n{ITALIAN} {ending}\n\n' for ending in endings)
    with pytest.warns(tabiya.TabiyaWarning, match=r"a\.pgn:5: the moves end with another .* 2 such games"):
        assert read(text).column("result").to_pylist() == ["1-0"] * 4


SPELLINGS = [
    *("Nakamura,Hi", "Nakamura,H", "Nakamura, Hikaru", "Nakamura,Ha", "Wang Yue", "Wang Yu", "Wang, Yu"),
    *("Vachier Lagrave,M", "Vachier-Lagrave, Maxime", "Lagrave,V"),
]


@pytest.mark.parametrize(
    ("player", "found"),
    [
        ("Hikaru Nakamura", [0, 1, 2]),
        ("Nakamura,Hi", [0, 1, 2]),
        ("Wang Yue", [4]),
        ("Vachier-Lagrave", [7, 8]),
        ("Vachier Lagrave, Maxime", [7, 8]),
        ("Maxime Vachier-Lagrave", [7, 8]),
    ],
)
def test_a_name_is_found_as_databases_spell_it(read, player, found):
    text = "".join(f'[White "{name}"]\n\n{ITALIAN} *\n\n' for name in SPELLINGS)
    assert read(text, player=player).ids.tolist() == found


TAGGED = [
    ("Tata Steel Masters", "40/7200:3600", "fork mateIn2"),
    ("Rated Blitz game", "180+2", "mate pin"),
    ("Steelworks Open", "600+5", "fork pin"),
    ("Rated Bullet game", "60+0", "forked"),
]


@pytest.mark.parametrize("imported", [False, True])
@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"tag": "Themes=fork"}, [0, 2]),
        ({"tag": ["themes=MATE"]}, [1]),
        ({"tag": ["Themes=fork", "Themes=pin"]}, [2]),
        ({"tag": {"TimeControl": "180+2"}}, [1]),
        ({"event": "steel"}, [0]),
        ({"event": "Rated Bullet"}, [3]),
        ({"speed": "blitz"}, [1]),
        ({"speed": "rapid,classical"}, [0, 2]),
    ],
)
def test_games_are_chosen_by_any_tag(tmp_path, options, ids, imported):
    source = tmp_path / "a.pgn"
    form = '[Event "{}"]\n[TimeControl "{}"]\n[Themes "{}"]\n\n1. e4 *\n\n'
    source.write_text("".join(form.format(*tags) for tags in TAGGED) + '[White "w"]\n\n1. e4 *')
    if imported:
        tabiya.import_games(tabiya.read_games(source), source := tmp_path / "corpus")
    assert tabiya.find(tabiya.read_games(source, **options), "[wep=4]").to_frame()["game"].tolist() == ids


def test_the_flags_reach_the_filter(cli, random_file):
    found = cli(
        "find", random_file, "--pattern", "[wK=e1]", "--tag", "ECO=A61", "--tag", "White=white31", "--json"
    )
    assert found["games"] == 1
    assert (
        "--tag takes NAME=VALUE"
        in cli("find", random_file, "--pattern", "[wK=e1]", "--tag", "x", status=2).stderr
    )


@pytest.mark.parametrize(
    ("control", "speed"),
    [
        ("15+0", "ultrabullet"),
        ("120+1", "bullet"),
        ("180", "blitz"),
        ("300+5", "rapid"),
        ("900+15", "classical"),
        ("40/5400+30:1800+30", "classical"),
        ("90 min + 30 sec", "classical"),
        ("3'+2''", "blitz"),
        ("1/259200", "correspondence"),
        ("-", "correspondence"),
        ("?", None),
        ("2700d5", "classical"),
        ("120d5", "blitz"),
        ("G/25;d5", "classical"),
        ("G/3+2", "blitz"),
        ("1h30m + 30s", "classical"),
        ("1:30:00+30", "classical"),
        ("40 moves in 2 hours", "classical"),
        ("5 min + 5", "rapid"),
        ("3 days per move", "correspondence"),
    ],
)
def test_speed_follows_from_the_time_control(control, speed):
    assert speed_of(control) == speed


def test_the_same_draw_on_another_day_is_another_game_and_one_without_a_day_is_not(tmp_path):
    source, vague = FILES / "same-draw-twice.pgn", tmp_path / "vague.pgn"
    assert tabiya.import_games(tabiya.read_games(source), tmp_path / "c", dedupe=True).games == 3
    vague.write_text(source.read_text().replace("01.02", "??.??").replace("Club", "Town ch"))
    assert tabiya.import_games(tabiya.read_games(vague), tmp_path / "c", dedupe=True).games == 0


def test_copies_that_differ_in_move_order_or_length_share_a_split_key(read):
    middle = "Nc3 Nc6 Nb1 Nb8 " * 10
    table = read(f"e4 e5 d4 d5 {middle} *\nd4 d5 e4 e5 {middle} exd5 *\ne4 e5 c4 c5 {middle} *")
    first, second, third = tabiya.Positions.at(table, [0, 1, 2], [0, 0, 0]).split_keys()
    assert first == second != third


@needs_data
def test_no_held_out_benoni_game_repeats_a_learned_one_at_move_21(benoni):
    learned, held_out = benoni.split(0.2)
    assert not {row.tobytes() for row in learned.squares} & {row.tobytes() for row in held_out.squares}
    assert np.isclose(len(held_out) / len(benoni), 0.2, atol=0.02)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "idna", "hex", "a\0"])
def test_a_wrong_encoding_is_named(read, encoding):
    with pytest.raises(tabiya.InputError, match="encoding"):
        read(f'[Event "e"]\n\n{ITALIAN} *', encoding=encoding)


@needs_program("zstd")
def test_a_long_zstd_window_is_not_called_damage(tmp_path):
    packed = subprocess.run(
        [shutil.which("zstd"), "--long=31"], input=b"1. e4 *", capture_output=True, check=True
    )
    (tmp_path / "a.pgn.zst").write_bytes(packed.stdout)
    with pytest.raises(tabiya.InputError, match="zstd -dc --long=31"):
        tabiya.read_games(tmp_path / "a.pgn.zst").table()


def test_games_are_read_from_a_folder_whose_name_is_not_utf_8(tmp_path, random_file):
    try:
        (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    except (OSError, UnicodeError):
        pytest.skip("this file system has only Unicode names")
    shutil.copy(random_file, folder)
    assert tabiya.import_games(tabiya.read_games(folder), folder / "corpus").games == 60
