"""A job that needs moves reads those of a table, and says so if there are none."""

import pytest
from support import DATA, needs_data, needs_prolog

import tabiya
from tabiya.datasets.sample import HeldGames

FORK = "r3k3/8/8/3N4/8/8/8/4K3 w - - 0 1"
QUIET = "r3k3/8/8/8/8/8/4P3/4K3 w - - 0 1"
TABLE = f"PuzzleId,FEN,Moves\na,{FORK},d5c7 e8d7 c7a8\nb,{QUIET},e2e4 a8a1\nc,{FORK},d5f6\n"


@pytest.fixture(params=["table", "corpus"])
def puzzles(request, tmp_path):
    (tmp_path / "puzzles.csv").write_text(TABLE)
    if request.param == "table":
        return tmp_path / "puzzles.csv"
    tabiya.import_games(tabiya.read_games(tmp_path / "puzzles.csv"), tmp_path / "corpus")
    return tmp_path / "corpus"


@pytest.mark.parametrize(
    "concept",
    [["--plan", "Nc7+"], ["--pattern", "[move.takes=bR]"], ["--where", "Nc7+", "--pattern", "[bK=e8]"]],
)
def test_a_concept_that_needs_moves_reads_those_of_a_table(cli, puzzles, concept):
    found = cli("find", puzzles, *concept, "--json")
    assert [match["game"] for match in found["matches"]] == [0]
    assert "needs moves" in cli("find", puzzles, *concept, "--rows", "positions", status=1).stderr


def test_a_concept_of_the_board_alone_still_reads_only_the_fens(cli, puzzles):
    assert cli("find", puzzles, "--pattern", "[c7=wN]", "--json")["games"] == 0
    assert cli("find", puzzles, "--pattern", "[c7=wN]", "--rows", "games", "--json")["games"] == 1


def test_python_reads_the_moves_too(puzzles):
    games, plan = tabiya.read_games(puzzles), tabiya.concepts_called("Nc7+")
    assert tabiya.find(games, plan).games == 1
    assert tabiya.trend(games, plan)["matching"].sum() == 1
    assert games.whole_games().lengths.tolist() == [3, 2, 1]
    assert tabiya.find(HeldGames(games).select(), plan).games == 1


@pytest.mark.parametrize(
    ("name", "text"), [("a.fen", FORK), ("a.csv", f"fen\n{FORK}\n"), ("a.pgn", f'[FEN "{FORK}"]\n\n*\n')]
)
@pytest.mark.parametrize(
    "job", [["find", "--plan", "Nc7+"], ["trend", "--plan", "Nc7+"], ["mine", "--where", "Nc7+"]]
)
def test_without_moves_a_job_that_needs_them_says_so(cli, tmp_path, name, text, job):
    (tmp_path / name).write_text(text)
    assert "Nc7+ needs moves" in cli(*job, name, status=1).stderr


def test_other_concepts_are_still_found_in_bare_positions(cli, tmp_path):
    (tmp_path / "a.fen").write_text(FORK)
    result = cli("find", "a.fen", "--plan", "Nc7+", "--pattern", "[d5=wN]")
    assert "1 of 1 games match" in result.stdout
    assert "cannot be found in them: Nc7+" in result.stderr


def test_the_best_moves_of_an_epd_are_its_moves(cli, tmp_path):
    (tmp_path / "a.epd").write_text(f"{QUIET[:-4]} bm e4;\n{FORK[:-4]} bm Nc7+;\n")
    cli("import", "a.epd", "-o", "corpus")
    for source in ("a.epd", "corpus"):
        assert [match["game"] for match in cli("find", source, "--plan", "Nc7+", "--json")["matches"]] == [1]


def test_mining_reads_the_moves_that_its_lists_need(cli, puzzles, tmp_path):
    (tmp_path / "lists.pl").write_text("rel(move.takes,[move.piece]).\n")
    mined = cli("mine", puzzles, "--lists", "lists.pl", "--ply", "3", "--json")
    assert mined["positions"] == 1
    assert any("[move.takes=bR]" in concept["pattern"] for concept in mined["concepts"])
    assert (
        "needs moves" in cli("mine", puzzles, "--lists", "lists.pl", "--rows", "positions", status=1).stderr
    )


@needs_prolog
@pytest.mark.parametrize(
    "job",
    [
        ["associations", "--concepts", "library"],
        ["mine", "--lists", "tactics"],
        ["rules", "query", "--goal", "concept(fork(_),P)"],
    ],
)
def test_with_no_move_chosen_every_puzzle_is_used(cli, puzzles, job):
    result = cli(*job, puzzles)
    assert " 3 positions" in result.stdout
    assert "move 21" not in result.stderr


def test_a_puzzle_is_taken_at_its_fen_and_keeps_its_moves(puzzles):
    positions = tabiya.read_games(puzzles).with_moves().default_positions(tabiya.Plies())
    assert [positions.fen(index) for index in range(3)] == [FORK, QUIET, FORK]
    assert [len(positions.later_moves(index)) for index in range(3)] == [3, 2, 1]


def test_a_row_with_no_moves_keeps_its_position(tmp_path):
    (tmp_path / "a.csv").write_text(f"{TABLE}d,{QUIET},\n")
    assert len(tabiya.read_games(tmp_path / "a.csv").with_moves().default_positions(tabiya.Plies())) == 4


@needs_data
def test_the_knight_forks_on_c7_among_the_puzzles():
    forks = tabiya.read_games(DATA / "puzzles", tag="Themes=fork")
    assert tabiya.find(forks, tabiya.concepts_called("Nc7+")).games == 31
