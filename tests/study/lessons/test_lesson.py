import shutil

import chess
import pytest
from pupils import game_text, in_four_ways
from support import find_program, games_in, needs_program

import tabiya
from tabiya.study.lessons.lesson import coach

pytestmark = needs_program("stockfish")
ENGINE = find_program("stockfish")
QUICK = ("--player", "Ann", "--engine", ENGINE, "--depth", 6, "--workers", 1)
UNDERPROMOTION = "8/2q1P1k1/8/8/8/8/PP6/K7 w - - 0 1"
PUZZLES = "PuzzleId,FEN,Moves\nabc12,r5k1/pp3ppp/8/3N4/8/8/PP3PPP/4K3 b - - 0 20,a8c8 d5e7 g8f8 e7c8\n"


def games_of_a_year(year, finds_forks):
    forks = (in_four_ways("fork", is_found=finds_forks, year=year + step) for step in (0, 1))
    others = (
        in_four_ways(motif, is_found=True, year=year) for motif in ("skewer", "boden_mate", "arabian_mate")
    )
    return "".join([*forks, *others])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pupil")


@pytest.fixture(scope="module")
def lesson(folder):
    """For a pupil who misses eight forks and an underpromotion, and finds all else."""
    (folder / "old.pgn").write_text(
        games_of_a_year(2020, False) + game_text(UNDERPROMOTION, "1. a3", "2019.01.01")
    )
    (folder / "puzzles.csv").write_text(PUZZLES)
    games, puzzles = (
        tabiya.read_games(folder / "old.pgn", player="Ann"),
        tabiya.read_games(folder / "puzzles.csv"),
    )
    return coach(games, folder / "lesson", puzzles=puzzles, exercises=6, engine=ENGINE, depth=6, workers=1)


def test_the_missed_motif_is_the_one_weakness_with_its_examples_and_a_model(lesson):
    assert [(each.name, each.chances, each.missed) for each in lesson.weaknesses] == [("fork", 9, 9)]
    section = lesson.sections[0]
    assert len(section.examples) == 3
    assert section.model.source == "Puzzle abc12"
    assert lesson.too_few_games


def test_each_game_of_the_pgn_starts_at_its_exercise_and_the_pupils_own_come_first(lesson, folder):
    games = games_in((folder / "lesson" / "exercises.pgn").read_text())
    assert [game.errors for game in games] == [[]] * 6
    assert [each.candidate.origin for each in lesson.exercises] == ["pupil"] * 5 + ["puzzle"]
    assert len({game.board().epd() for game in games}) == 6
    for game in games:
        board = game.next().board()
        attacked = {board.piece_type_at(square) for square in board.attacks(game.next().move.to_square)}
        assert board.is_check()
        assert attacked & {chess.ROOK, chess.QUEEN}


def test_a_later_run_judges_the_weakness_on_the_new_games_and_a_rerun_says_the_same(
    lesson, folder, cli, tmp_path
):
    shutil.copytree(folder / "lesson", tmp_path / "lesson")
    (tmp_path / "all.pgn").write_text((folder / "old.pgn").read_text() + games_of_a_year(2024, True))
    first, again = (
        cli("coach", "all.pgn", *QUICK, "--exercises", 1, "-o", "lesson", "--json") for _ in range(2)
    )
    change = first["changes"][0]
    assert (first["new_games"], change["name"], change["verdict"]) == (20, "fork", "better")
    assert (change["before"]["missed"], change["chances"], change["missed"]) == (9, 8, 0)
    assert again == first
    assert "That is clearly better." in (tmp_path / "lesson" / "lesson.html").read_text()


def test_others_games_replace_the_opponents_as_the_yardstick(lesson, folder, cli, tmp_path):
    (tmp_path / "club.pgn").write_text((folder / "old.pgn").read_text().replace("Ann ", "Cyd "))
    found = cli(
        "coach", folder / "old.pgn", *QUICK, "--against", "club.pgn", "--exercises", 1, "-o", "x", "--json"
    )
    fork = next(topic for topic in found["topics"] if topic["name"] == "fork")
    assert (found["against"], fork["peers"]) == (21, {"chances": 9, "missed": 9})
    assert fork["q"] > lesson.weaknesses[0].q


def test_the_pupil_must_be_named(lesson, folder, cli):
    assert "--player" in cli("coach", folder / "old.pgn", "-o", "x", status=2).output


def centre(exercise, square):
    box, is_flipped = (
        exercise.locator(".board").bounding_box(),
        exercise.get_attribute("data-flipped") == "true",
    )
    square = 63 - square if is_flipped else square
    size = box["width"] / 8
    return box["x"] + size * (square % 8 + 0.5), box["y"] + size * (7.5 - square // 8)


def test_exercises_are_solved_on_a_phones_page_and_printed_with_their_solutions_apart(lesson, folder, page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto((folder / "lesson" / "lesson.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("img").count() == 0
    promoting = next(index for index, each in enumerate(lesson.exercises) if each.solution[0].promotion)
    black = next(index for index, each in enumerate(lesson.exercises) if not each.board().turn)

    for index in (black, promoting):
        element, solution = page.locator(".exercise").nth(index), lesson.exercises[index].solution
        element.locator("input").fill(
            next(move.uci() for move in lesson.exercises[index].board().legal_moves if move != solution[0])
        )
        element.locator("input").press("Enter")
        assert "is not it" in element.locator(".status").inner_text()
        assert element.locator(".answer").is_hidden()
        element.locator(".board").scroll_into_view_if_needed()
        page.mouse.click(*centre(element, solution[0].from_square))
        page.mouse.click(*centre(element, solution[0].to_square))
        if solution[0].promotion:
            element.get_by_label("knight").click()
        element.get_by_text("Go on.").wait_for()
        page.mouse.move(*centre(element, solution[2].from_square))
        page.mouse.down()
        page.mouse.move(*centre(element, solution[2].to_square))
        page.mouse.up()
        assert element.locator(".status").inner_text() == "Solved."
    assert page.locator("#score").inner_text() == "2 solved"

    assert page.locator("#solutions").is_hidden()
    page.emulate_media(media="print")
    assert page.locator("#solutions li:visible").count() == 6
    assert page.locator(".answer:visible").count() == 0
