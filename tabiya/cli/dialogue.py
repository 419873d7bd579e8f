"""Talking over stdin and stdout: what the games with people share, and the protocol for programs."""

import errno
import io
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from tabiya.cli.console import remark, say
from tabiya.errors import InputError, clipped
from tabiya.questions import wording
from tabiya.questions.questioner import Question, Questioner

LONGEST_LINE = 20_000
ANSWERS = {"y": True, "yes": True, "n": False, "no": False}
END_OF_INPUT = "\x1a"  # Ctrl-Z, which ends input on Windows


def read_pipes_as_utf8() -> None:
    """Windows would decode piped answers in its own code page, and garble a byte-order mark."""
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8", errors="replace")


def printer(as_json: bool) -> Callable[[str], None]:
    """With --json, the dialogue goes to stderr."""
    return remark if as_json else say


def _read_typed_line(prompt: str) -> str | None:
    """With the arrow keys for editing and for earlier lines. Windows's console has them by itself."""
    with suppress(ImportError):
        import readline  # noqa: F401 (importing it is what gives ``input`` those keys)
    above, newline, last = prompt.rpartition("\n")
    click.echo(above + newline, nl=False)
    try:
        return input(last).strip()
    except (EOFError, KeyboardInterrupt):
        click.echo()
        return None


def read_line(prompt: str, to_stderr: bool) -> str | None:
    """The next line; None at the end of input, or on Ctrl-C."""
    if prompt and not to_stderr and sys.stdin.isatty() and sys.stdout.isatty():
        return _read_typed_line(prompt)
    click.echo(prompt, nl=False, err=to_stderr)
    try:
        line = sys.stdin.readline(LONGEST_LINE)
    except KeyboardInterrupt:
        line = ""
    text = line.strip("\ufeff \t\r\n")
    if prompt and not (line and sys.stdin.isatty()):  # a terminal has echoed the line already
        printer(to_stderr)(text)
    return text if line and not text.startswith(END_OF_INPUT) else None


def _send(message: dict[str, object]) -> bool:
    """Print one line of the protocol. False if the other program has left, which is how it always ends."""
    try:
        click.echo(json.dumps(message))  # not emit, which carries on without a reader
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
            raise
        sys.stdout = io.StringIO()  # or Python would try to flush the pipe again on exit
        return False
    return True


def _for_programs(question: Question) -> tuple[dict[str, object], bool]:
    """The protocol's line, which never holds a relation; and whether it asks the opposite of the question."""
    if not question.simple:
        return {"ask": str(question.pattern)}, False
    opposite = wording.opposite_without_relations(question.pattern)
    pattern = opposite or question.pattern
    line: dict[str, object] = {"ask": str(pattern), "english": wording.question(pattern)}
    if question.repeats:
        line["repeats"] = question.repeats
    return line, opposite is not None


def speak_protocol(new_questioner: Callable[[], Questioner]) -> None:
    """Let another program answer, for one position after another, until it leaves."""
    read_pipes_as_utf8()
    line_number = 0
    while True:
        questioner, asked = new_questioner(), 0
        while question := questioner.ask():
            message, is_opposite = _for_programs(question)
            if not _send(message):
                return
            line: str | None = ""
            while line == "":
                line = read_line("", to_stderr=True)
                line_number += 1
            if line is None:
                return
            if line.lower() not in ANSWERS:
                raise InputError(f"expected y or n, not '{clipped(line)}'.", path="<stdin>", line=line_number)
            questioner.tell(ANSWERS[line.lower()] != is_opposite)
            asked += 1
        if not _send({"board": questioner.board().board_fen(), "questions": asked}):
            return


def is_quit(line: str) -> bool:
    return line.lower() in ("q", "quit")


def stopped(count: int, what: str, file: Path | None) -> str:
    text = f"Stopped after {count} {what}."
    return f"{text} The same command resumes from {file}." if file else text
