import bz2
import gzip
import lzma
import re
import zipfile
from collections import Counter

import chess
import pyarrow as pa
import pytest
from support import BENONI_FEN, DATA, games_in, needs_data, random_game, write_games

import tabiya
from tabiya.datasets import limits

MOVES = (
    "1. e4 Nf6 2. e5 d5 3. exd6 Nc6 4. Nf3 Bg4 5. Bb5 Qd7 6. O-O O-O-O 7. dxe7 Kb8 8. exf8=Q Rhxf8 9. Re1 1-0"
)
GAME = f'[Event "Café"]\n[White "Ján"]\n[Black "Müller"]\n[Result "1-0"]\n\n{MOVES}\n'
CLEAN = f"{GAME}\n{GAME}"
EXPECTED = list(games_in(GAME)[0].mainline_moves())


def read(tmp_path, content, name="my games (1).pgn", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    games = tabiya.read_games(tmp_path / name, **options)
    return games.table(), games.report


def letters(language):
    return CLEAN.replace(MOVES, MOVES.translate(str.maketrans("KQRBN", language)))


FORMS = {
    **{
        name: CLEAN.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "latin-1", "cp1252")
    },
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no blank lines": CLEAN.replace("\n\n", "\n"),
    "extra blank lines": CLEAN.replace("\n", "\n\n\n"),
    "joined marks": f"\ufeff{GAME}\ufeff{GAME}",
    "prose first": f"My games from 1999.\nEnjoy!\n\n{CLEAN}",
    "zeros": CLEAN.replace("O-O-O", "0-0-0").replace("O-O", "0-0"),
    "bare promotion": CLEAN.replace("=Q", "Q"),
    "en passant": CLEAN.replace("exd6", "exd6 e.p."),
    "tight numbers": CLEAN.replace(". ", "."),
    "asides": CLEAN.replace("e5 ", "e5!? $1 {a (comment\n[%clk 0:01:00]} (2. Nc3 (2. d3) d5) ; Nc3\n2... "),
    "typography": CLEAN.replace("x", "×").replace("4. Nf3 ", "4. Nf3 4… ").encode("cp1252"),
    "figurines": letters("♔♕♖♗♘"),
    "German": letters("KDTLS"),
    "Dutch": letters("KDTLP"),
    "French": letters("RDTFC"),
    "Spanish": letters("RDTAC"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_have_them_read_like_a_clean_one(tmp_path, form):
    table, report = read(tmp_path, FORMS[form])
    assert report.skipped == 0
    assert [table.moves(row) for row in range(len(table))] == [EXPECTED] * 2
    assert table.tags(1) == {"Event": "Café", "White": "Ján", "Black": "Müller", "Result": "1-0"}


def test_a_named_encoding_overrides_the_guess(tmp_path):
    table, _ = read(tmp_path, GAME.replace("Ján", "Łęcki").encode("cp1250"), encoding="cp1250")
    assert table.tags(0)["White"] == "Łęcki"


def test_the_terminal_names_flags_where_the_library_names_arguments(cli, random_file):
    result = cli("find", random_file, "--pattern", "[bK=g8]", "--min-elo", 2900, status=1)
    assert "no game is left: --min-elo 2900 removed the last 60." in result.stderr


def test_folders_and_zip_archives_are_searched(tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (tmp_path / "in" / "deep" / "a.PGN").write_text(GAME)
    (tmp_path / "in" / "notes.doc").write_text(GAME)
    with zipfile.ZipFile(tmp_path / "in" / "b.zip", "w") as archive:
        archive.writestr("b.pgn", CLEAN)
        archive.writestr("__MACOSX/._b.pgn", "junk")
    assert len(tabiya.read_games(tmp_path / "in").table()) == 3


def test_a_game_may_start_from_a_fen(tmp_path):
    table, _ = read(tmp_path, f'[SetUp "1"]\n[FEN "{BENONI_FEN}"]\n\n11. dxc6 bxc6 *')
    board = chess.Board(BENONI_FEN)
    board.push_san("dxc6")
    board.push_san("bxc6")
    assert tabiya.read_games(tmp_path).positions(move=11).fen(0) == board.fen()
    assert table.start(0).fen() == BENONI_FEN


BAD = {
    "illegal move 2. Ke3": '[Event "x"]\n\n1. e4 e5\n2. Ke3 *',
    "ambiguous": '[Event "x"]\n\n1. d4 d5 2. Nf3 Nf6\n3. Nd2 *',
    "not standard chess": '[Variant "Atomic"]\n\n1. e4 *',
    "Chess960": '[FEN "bbqnnrkr/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w KQkq - 0 1"]\n\n1. e4 *',
    "null move": '[Event "x"]\n\n1. e4 -- 2. d4 *',
    "never closed": '[Event "x"]\n\n1. e4 (1. d4 e5 *',
    "one language": '[Event "x"]\n\n1. Sf3 Nf6 *',
    "half-moves": '[Event "x"]\n\n' + "Nf3 Nf6 Ng1 Ng8 " * (limits.MAX_PLIES // 4 + 1) + "*",
    "nested past": '[Event "x"]\n\n1. e4 ' + "(1. d4 " * 1001 + ")" * 1001 + " *",
    "tag is over": f'[Event "{"x" * (limits.MAX_TAG_BYTES + 1)}"]\n\n1. e4 *',
    "1,000 tags": "".join(f'[T{n} "x"]\n' for n in range(1001)) + "\n1. e4 *",
}
LINE_OF_FAULT = dict.fromkeys(BAD, 8) | {"illegal move 2. Ke3": 11, "ambiguous": 11}
LINE_OF_FAULT |= dict.fromkeys(["null move", "never closed", "one language", "half-moves", "nested past"], 10)


@pytest.mark.parametrize("reason", BAD)
def test_a_bad_game_is_skipped_and_named_and_strict_stops_there(tmp_path, reason):
    content = f"{GAME}\n{BAD[reason]}\n\n{GAME}"
    with pytest.warns(tabiya.TabiyaWarning, match=rf"\.pgn:\d+: .*{reason}"):
        table, report = read(tmp_path, content)
    assert (table.ids.tolist(), report.skipped) == ([0, 2], 1)
    assert report.skips[0].line == LINE_OF_FAULT[reason]
    with pytest.raises(tabiya.InputError, match=reason):
        read(tmp_path, content, strict=True)


def test_a_truncated_archive_says_so_and_can_be_used_up_to_the_break(tmp_path, random_file, random_games):
    packed = gzip.compress(random_file.read_bytes())
    with pytest.raises(tabiya.InputError, match="truncated"):
        read(tmp_path, packed[:-3000])
    table, _ = read(tmp_path, packed[:-3000], allow_truncated=True)
    assert 30 < len(table) < 60
    assert table.moves(len(table) - 1) == list(random_games[len(table) - 1].mainline_moves())


def test_endless_text_is_refused_at_the_limit(tmp_path):
    with pytest.raises(tabiya.LimitError, match="8 MiB"):
        read(tmp_path, gzip.compress(b'[Event "x"]\n\n{' + b"a" * (60 << 20), 1))


@pytest.mark.parametrize("content", ["", "Just some prose.\n", b"\x00\x01\x02" * 99])
def test_a_file_without_games_is_an_error(tmp_path, content):
    with pytest.raises(tabiya.EmptySelectionError):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("filters", "test"),
    [
        ({"eco": "A60-A69,A85"}, lambda h: h["ECO"] < "A70" or h["ECO"] == "A85"),
        ({"years": "2000-2004"}, lambda h: "2000" <= h["Date"] < "2005"),
        ({"min_elo": 2260}, lambda h: min(int(h["WhiteElo"]), int(h["BlackElo"])) >= 2260),
        ({"player": "black7", "player_colour": "black"}, lambda h: h["Black"] == "Black7"),
        ({"result": "draw"}, lambda h: h["Result"] == "1/2-1/2"),
        ({"limit": 4}, lambda h: int(h["White"][5:]) < 4),
    ],
)
def test_filters_keep_the_games_whose_tags_pass(random_file, random_games, filters, test):
    expected = [number for number, game in enumerate(random_games) if test(game.headers)]
    assert tabiya.read_games(random_file, **filters).table().ids.tolist() == expected


def test_an_empty_selection_names_the_filter_that_emptied_it(random_file):
    with pytest.raises(tabiya.EmptySelectionError, match='`years="1800"` removed the last 60'):
        tabiya.read_games(random_file, eco="A60-A69", years=1800).table()
    with pytest.raises(tabiya.EmptySelectionError, match="none of the 60 games reaches `move=400`"):
        tabiya.read_games(random_file).positions(move=400)


def test_filters_come_before_moves_are_read(tmp_path):
    _, report = read(tmp_path, f"{GAME}\n{BAD['ambiguous']}", player="jan")
    assert (report.games, report.skipped) == (1, 0)


TWO = [BENONI_FEN, chess.STARTING_FEN]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.fen", "# mine\n{}\n\n{}\n"),
        ("a.epd", '{} id "one";\n{} id "two";'),
        ("a.csv", "id,fen\n1,{}\n2,{}\n"),
        ("a.csv", '\ufeffMy positions;;\n;;\nId;FEN;Note\r\n1;"{}";a, b\r\n;;\r\n2; {} ;\r\n'),
        ("a.tsv", "position\tscore\n{}\t0,5\n{}\t1\n"),
    ],
)
def test_lists_and_tables_of_fens_are_used_whole(tmp_path, name, content):
    (tmp_path / name).write_text(content.format(*TWO))
    positions = tabiya.read_games(tmp_path / name).positions(move=21)
    assert [positions.fen(row) for row in range(len(positions))] == TWO


def test_games_written_back_as_pgn_are_the_same_games(tmp_path):
    game = random_game(3)
    game.headers["Event"] = "It's <b>"
    table = tabiya.read_games(write_games(tmp_path / "a.pgn", [game])).table()
    assert str(games_in(table.pgn(0))[0]) == str(game)


@needs_data
@pytest.mark.parametrize("path", sorted(DATA.glob("formats/*/*.pgn")), ids=lambda path: path.name)
def test_format_samples_give_the_standard_games_that_python_chess_reads(path):
    text = path.read_bytes().decode("latin-1").removeprefix("ï»¿").replace("\r\n", "\n").replace("\r", "\n")
    expected = [
        moves
        for game in games_in(text)
        if not game.errors and type(game.board()) is chess.Board and not game.board().chess960
        if (moves := list(game.mainline_moves())) and all(moves)
        if game.headers.get("PlyCount", str(len(moves))) == str(len(moves))  # else python-chess cut it short
    ]
    try:
        table = tabiya.read_games(path).table()
        found = [table.moves(row) for row in range(len(table))]
    except tabiya.EmptySelectionError:
        found = []
    assert [moves for moves in found if moves in expected] == expected
    assert len(found) <= max(Counter(re.findall(r'\[(\w+) "', text)).values(), default=1)  # none is split


@needs_data
def test_a_latin_1_game_reads_like_its_utf_8_twin():
    # A comment lists the whole upper half of the code page, which is no language, so a guess goes astray.
    latin, utf = (
        tabiya.read_games(DATA / f"formats/scid/res_game{name}.pgn", encoding=encoding).table()
        for name, encoding in (("Latin1", "latin-1"), ("UTF8", None))
    )
    assert latin.moves(0) == utf.moves(0)
    assert len(latin.moves(0)) == int(latin.tags(0)["PlyCount"]) == 149
    assert latin.tags(0)["Black"] == "Topälov, Vèsélin"
