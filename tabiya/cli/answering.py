"""The terminal game in which a person holds a position, and answers."""

from pathlib import Path

import click

from tabiya.ccas.patterns import Pattern
from tabiya.cli.console import emit
from tabiya.cli.dialogue import ANSWERS, is_quit, printer, read_line, read_pipes_as_utf8, stopped
from tabiya.datasets.fen import parse_fen
from tabiya.errors import InputError
from tabiya.loading.spoken_names import as_statement
from tabiya.questions import wording
from tabiya.questions.knowledge import ContradictionError, Fact
from tabiya.questions.questioner import Question
from tabiya.questions.session import Session
from tabiya.questions.speech import read_question
from tabiya.views.boards import board_text

HELP = """\
  y or n     answer                       board    show what is certain
  undo       take the last answer back    list     show your answers, numbered
  fix 12     turn answer 12 round         quit     stop
  Qd3 or ...Bg7     say where something is; answers that contradict it are named"""
SAY_WHAT_DIFFERS = "Say what differs, such as Qd3 or ...Bg7, or type list and fix an answer."


def answer_in_terminal(session: Session, file: Path | None, as_json: bool) -> bool:
    """Let a person answer, until the board is found or they stop. False if they said that it was wrong."""
    read_pipes_as_utf8()
    show = printer(as_json)
    show(f"Think of a position. {_naming(session)}\n{HELP}")
    shown: object = None
    rejected = None  # the answers that gave a board which the person said was wrong
    while True:
        question = session.question
        if question is None or question != shown:
            marked = question.squares if question else ()
            show(f"\n{board_text(session.questioner.pieces(), marked=marked)}\n")
            shown = question
        line = read_line(_prompt(session), as_json)
        if line is None or is_quit(line):
            return session.facts != rejected
        if question is None and ANSWERS.get(line.lower()):
            return True
        if question is None and line.lower() in ANSWERS:
            rejected = session.facts
        try:
            reply = _reply(session, line)
        except ContradictionError as error:
            reply = f"That cannot be: {error} Type list to check your answers, then fix the wrong one."
        except InputError as error:
            reply = str(error)
        if file:
            session.save(file)
        if reply:
            show(reply)


def _naming(session: Session) -> str:
    if session.simple:
        return "The diagram alone answers each question; its squares are in brackets."
    if session.model.identity == "tracked":
        return "Rooks and knights are the queen's or the king's by where they started."
    return (
        "Rooks and knights are the queen's or the king's by where they stand:\n"
        "of two, the one nearer the a-file is the queen's; a lone one is the queen's on files a to d."
    )


def _prompt(session: Session) -> str:
    question = session.question
    if question is None:
        return "Is this your position? (y or n; or say what differs, such as Qd3) "
    lines = [click.style(f"    {question.pattern}", dim=True)]
    if question.repeats:
        earlier = "yes" if session.facts[question.repeats - 1][1] else "no"
        lines.append(f"To be sure: you said {earlier} to this one; please look again.")
    lines.append(f"{question.repeats or len(session.facts) + 1}. {_in_lines(question)}")
    return "\n".join(lines)


def _in_lines(question: Question) -> str:
    if len(question.statements) == 1:
        return f"{question.english} "
    return "Is all of this true?\n" + "".join(f"     - {text}\n" for text in question.statements) + "   "


def _numbered(facts: list[Fact], numbers: list[int]) -> str:
    lines = []
    for number in numbers:
        pattern, answer = facts[number - 1]
        lines.append(f"  {number:>3}. {wording.question(pattern)} {'yes' if answer else 'no'}")
    return "\n".join(lines)


def _dropped(facts: list[Fact], numbers: list[int]) -> str:
    if not numbers:
        return ""
    return f"\nThat contradicts these answers, which no longer count:\n{_numbered(facts, numbers)}"


def _reply(session: Session, line: str) -> str:
    """Act on anything but quitting. Returns what to tell the person, which may be nothing."""
    word, _, rest = line.lower().partition(" ")
    before = session.facts
    if line.lower() in ANSWERS:
        return _answer(session, ANSWERS[word])
    if word in ("u", "undo"):
        return "Taken back." if session.undo() else "There is nothing to take back."
    if word in ("b", "board"):
        return board_text(session.questioner.pieces())
    if word in ("l", "list"):
        return _numbered(before, list(range(1, len(before) + 1))) or "There is no answer yet."
    if word == "fix" and rest.strip().isdecimal() and len(rest) < 9:
        number = int(rest)
        others = [dropped for dropped in session.fix(number) if dropped != number]
        return f"Answer {number} is now {'no' if before[number - 1][1] else 'yes'}.{_dropped(before, others)}"
    if (pattern := _stated(line)) is None:
        return HELP
    said = "; ".join(clause.statement for clause in wording.clauses(pattern))
    return f"Noted. {said[0].upper()}{said[1:]}.{_dropped(before, session.state(pattern))}"


def _answer(session: Session, answer: bool) -> str:
    if session.question is None:
        return "Then an answer was wrong. Let us find it." if session.dispute() else SAY_WHAT_DIFFERS
    session.answer(answer)
    if session.simple or not session.looks_mistaken:
        return ""
    return (
        "That rules out nearly everything likely. If an answer was wrong, type undo or list, "
        "or say what is true: Kg1."
    )


def _stated(line: str) -> Pattern | None:
    """What a line says of the pieces; None if it is not even an attempt at that."""
    try:
        pattern = read_question(line)
    except InputError:
        if "=" in line:
            raise
        return None
    return as_statement(pattern)


def print_outcome(session: Session, found: bool, file: Path | None, as_json: bool) -> None:
    """Say how a person's answers ended."""
    show = printer(as_json)
    fen = session.questioner.board().board_fen() if found else None
    if fen is None:
        show(stopped(session.asked, "answers", file))
    else:
        show(f"{fen}\nFound after {session.asked} questions.")
        try:
            parse_fen(fen)
        except InputError as error:
            show(f"But {error} Some answer was wrong.")
    if as_json:
        emit({"positions": int(found), "mean_questions": session.asked, "exact": float(found), "board": fen})
