"""The commands where output is lost, and under what can be simulated of Windows."""

import errno
import json
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from support import BENONI_FEN

import tabiya
from tabiya.cli import main
from tabiya.datasets.sample import SAMPLE_PATH

GAMES = [SAMPLE_PATH, "--limit", 40]


@pytest.fixture
def model(sample, tmp_path, monkeypatch):
    """It is saved as "m" in the working folder."""
    monkeypatch.chdir(tmp_path)
    learned = tabiya.learn(sample)
    learned.save("m")
    return learned


def run(*arguments, input=None, charset="utf-8"):
    return CliRunner(charset=charset).invoke(main, list(map(str, arguments)), input=input)


def answers_for(model, simple=True):
    return [
        "y" if turn.answer else "n" for turn in tabiya.reconstruct(model, BENONI_FEN, simple=simple).turns
    ]


def fail_output(monkeypatch, at="", code=errno.ENOSPC):
    """Make standard output fail, with this error code, at the first message that holds ``at``."""

    def echo(message="", err=False, **_):
        if at in message and not err:
            raise OSError(code, "cannot be written")

    monkeypatch.setattr(click, "echo", echo)


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        (["learn", *GAMES, "-o", "new"], ["new"]),
        (
            ["reconstruct", "m", "--test", *GAMES, "--seen", "-o", "a.csv", "--plot", "a.svg"],
            ["a.csv", "a.svg"],
        ),
        (["quiz", "m", "--fen", BENONI_FEN, "--session", "q"], ["q"]),
        (["lists", "suggest", *GAMES, "--length", 1, "-o", "l.pl"], ["l.pl"]),
    ],
)
def test_files_are_written_before_anything_is_printed(model, monkeypatch, arguments, files):
    fail_output(monkeypatch)
    assert run(*arguments).exit_code == 1
    assert all(Path(name).stat().st_size for name in files)


def test_a_position_is_added_before_the_result_is_printed(model, monkeypatch):
    fail_output(monkeypatch)
    assert run("reconstruct", "m", "--fen", BENONI_FEN, "--add").exit_code == 1
    fail_output(monkeypatch, at="Found after")
    assert run("reconstruct", "m", "--add", input="\n".join([*answers_for(model), "y"])).exit_code == 1
    assert tabiya.load_model("m").positions == model.positions + 2


@pytest.mark.parametrize(
    ("command", "reply"), [(["reconstruct", "m"], "Noted."), (["quiz", "m", "--fen", BENONI_FEN], "Yes.")]
)
def test_a_session_is_saved_before_the_reply(model, monkeypatch, command, reply):
    fail_output(monkeypatch, at=reply)
    assert run(*command, "--session", "s", input="bK=g8\n").exit_code == 1
    assert json.loads(Path("s").read_text())["answers"] == [{"ask": "[bK=g8]", "answer": True}]


@pytest.mark.parametrize("code_page", ["cp437", "cp1252"])
class TestWindowsCodePages:
    def test_answers_from_notepad_have_a_byte_order_mark_and_crlf(self, model, code_page):
        answers = answers_for(model)
        typed = "\r\n".join([*answers, "y", ""]).encode("utf-8-sig")
        result = json.loads(run("reconstruct", "m", "--json", input=typed, charset=code_page).stdout)
        assert (result["board"], result["mean_questions"]) == (BENONI_FEN.split()[0], len(answers))
        answers = answers_for(model, simple=False)
        typed = "\r\n".join([*answers, "y", ""]).encode("utf-8-sig")
        spoken = run("reconstruct", "m", "--protocol", input=typed, charset=code_page).stdout.splitlines()
        assert json.loads(spoken[len(answers)]) == {"board": result["board"], "questions": len(answers)}

    def test_letters_outside_the_code_page_stop_nothing(self, model, code_page):
        tabiya.Quiz(BENONI_FEN, title="Таль – Petrosian").save("q")
        typed = "bK≠h8\r\ngive up\r\n".encode()
        result = run("quiz", "m", "--session", "q", input=typed, charset=code_page)
        assert result.exit_code == 0 and "???? " in result.stdout
        assert tabiya.Quiz.load("q").facts == [(tabiya.Pattern.parse("[bK!=h8]"), True)]


def test_ctrl_z_ends_the_input(model):
    result = run("reconstruct", "m", "--json", input="y\r\n\x1a\r\ny\r\n")
    assert json.loads(result.stdout)["mean_questions"] == 1
    assert run("reconstruct", "m", "--protocol", input="y\r\n\x1a").exit_code == 0


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL], ids=["posix", "windows"])
@pytest.mark.parametrize("at", ['"ask"', '"board"'])
def test_the_protocol_ends_quietly_when_the_other_program_leaves(model, monkeypatch, code, at):
    fail_output(monkeypatch, at, code)
    assert run("reconstruct", "m", "--protocol", input="\n".join(answers_for(model, False))).exit_code == 0
