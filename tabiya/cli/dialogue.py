"""Dialogues over stdin and stdout: a person or a program answers, or a person asks in a quiz."""

import errno
import io
import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from tabiya.cli.console import emit, remark, say
from tabiya.datasets.fen import parse_fen
from tabiya.errors import InputError, clipped
from tabiya.loading.names import as_statement
from tabiya.questions import sentences
from tabiya.questions.experiments import JongmanExperiment
from tabiya.questions.knowledge import ContradictionError, Fact
from tabiya.questions.models import Model
from tabiya.questions.question_parser import Resolver, noted, paraphrase, read_question
from tabiya.questions.questioner import Question, Questioner
from tabiya.questions.quiz import Quiz
from tabiya.questions.session import Session
from tabiya.views.boards import board_text

LONGEST_LINE = 20_000
ANSWERS = {"y": True, "yes": True, "n": False, "no": False}
END_OF_INPUT = "\x1a"  # Ctrl-Z, which ends input on Windows

ANSWER_HELP = """\
  y or n     answer                       board    show what is certain
  undo       take the last answer back    list     show your answers, numbered
  fix 12     turn answer 12 round         quit     stop
  Qd3, ...Bg7 or White has one knight     say what is true; answers that contradict it are named"""
SAY_WHAT_DIFFERS = "Say what differs, such as Qd3 or ...Bg7, or type list and fix an answer."

QUIZ_HELP = """\
  Kg1    e4    ...Bg7        a piece on a square; dots are for Black
  Nc3/d2    no Nc3           on any of these squares; not there
  Kg1 Rf1, ...Kg8 Bg7        up to 8 things at once
  Black has rooks on a8 and f8    White has six pawns    Is the e-file open?
  both sides have castled    queens off    material is equal    Is that all?
  White has a passed pawn    any named concept, pattern or relation: wN.outpost=yes
  board    show what is certain      left   what is still open      give up      quit"""
MIDDLEGAME_MOVES = range(18, 26)  # where the counts of Jongman's players are a fair comparison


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
    opposite = sentences.opposite_without_relations(question.pattern)
    pattern = opposite or question.pattern
    line: dict[str, object] = {"ask": str(pattern), "english": sentences.question(pattern)}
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


def answer_in_terminal(session: Session, file: Path | None, as_json: bool) -> bool:
    """Let a person answer, until the board is found or they stop. True if they accepted the board."""
    read_pipes_as_utf8()
    show = printer(as_json)
    show(f"Think of a position. {_naming(session)}\n{ANSWER_HELP}")
    shown: object = None
    rejected = None  # the answers that gave a board which the person said was wrong
    while True:
        question = session.question
        if question is None or question != shown:
            marked = question.squares if question else ()
            show(f"\n{board_text(session.questioner.pieces(), marked=marked)}\n")
            shown = question
        line = read_line(_prompt(session), as_json)
        if line is None:  # piped answers may end with the last question
            return session.facts != rejected and not sys.stdin.isatty()
        if is_quit(line):
            return False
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
        lines.append(f"  {number:>3}. {sentences.question(pattern)} {'yes' if answer else 'no'}")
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
    if word in ("", "?", "h", "help", "fix"):
        return ANSWER_HELP
    try:
        concept = read_question(line, found=session.questioner.pieces())
    except InputError as error:
        return f"{error}\n{ANSWER_HELP}"
    return f"{noted(concept)}{_dropped(before, session.state(as_statement(concept)))}"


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


def _introduction(quiz: Quiz) -> str:
    if not quiz.ply:
        return "A position is hidden."
    mover = "White's" if quiz.ply % 2 else "Black's"
    naming = " Rooks and knights are named by where they started." if quiz.identity == "tracked" else ""
    return f"A position after {mover} move {(quiz.ply + 1) // 2} is hidden.{naming}"


def _play(quiz: Quiz, reply: Callable[[str, float], str], as_json: bool) -> bool:
    """Pass each question, and the seconds that it took, to ``reply``. False if the person stops half-way."""
    show, shown, start = printer(as_json), quiz.pieces(), time.monotonic()
    if shown and not (quiz.finished or quiz.given_up):
        show(f"{board_text(shown)}\n")
    while not (quiz.finished or quiz.given_up):
        if (pieces := quiz.pieces()) != shown:
            show(f"\n{board_text(pieces, marked=pieces.keys() - shown.keys())}\n")
            shown = pieces
        line = read_line(f"{len(quiz.facts) + 1}. ", as_json)
        if line is None or is_quit(line):
            return False
        if line.lower() == "give up":
            quiz.given_up = True
            break
        if line.lower() in ("b", "board"):
            show(board_text(pieces))
        elif line.lower() == "left":
            show(f"Still open: {sentences.open_pieces_text(quiz.open_attributes())}.")
        elif line.lower() in ("", "?", "h", "help"):
            show(QUIZ_HELP)
        else:
            show(reply(line, time.monotonic() - start))
            start = time.monotonic()
    return True


def _answer_text(words: str, answer: bool, counted: bool) -> str:
    text = f"   {words} {'Yes' if answer else 'No'}."
    return text if counted else f"{text} That followed from earlier answers, so it is not counted."


def _revealed(quiz: Quiz) -> str:
    return f"\n{board_text(parse_fen(quiz.fen).piece_map())}\n\n{quiz.fen}\n{quiz.title}".rstrip()


def _count(quiz: Quiz) -> str:
    return f"You {'needed' if quiz.finished else 'gave up after'} {len(quiz.facts)} questions"


def ask_in_terminal(
    quiz: Quiz, model: Model | None, resolve: Resolver, file: Path | None, as_json: bool
) -> None:
    """Let a person ask, until the board is found, or they give up or stop. Then a ``model`` asks."""

    def reply(line: str, seconds: float) -> str:
        before = len(quiz.facts)
        try:
            concept = quiz.read(line, resolve)
            answer = quiz.ask(concept)
        except InputError as error:
            return f"   {error}"
        if file:
            quiz.save(file)
        return _answer_text(paraphrase(concept), answer, len(quiz.facts) > before)

    read_pipes_as_utf8()
    show = printer(as_json)
    if file:
        quiz.save(file)
    if quiz.given_up:
        show(f"The quiz in {file} was given up. Name another file to start a new one.")
    else:
        show(f"{_introduction(quiz)} Find it in as few questions as you can.\n{QUIZ_HELP}\n")
    is_over = _play(quiz, reply, as_json)
    if file and quiz.given_up:
        quiz.save(file)
    result: dict[str, object] = {"finished": quiz.finished, "questions": len(quiz.facts)}
    if is_over:
        machine = len(quiz.machine(model)) if model else None
        comparison = f"; the machine needs {machine}" if model else ""
        is_comparable = quiz.ply is not None and (quiz.ply + 1) // 2 in MIDDLEGAME_MOVES
        players = " Strong players need 50 to 80." if is_comparable else ""
        show(f"{_revealed(quiz)}\n{_count(quiz)}{comparison}.{players}")
        result |= {"machine_questions": machine, "board": parse_fen(quiz.fen).board_fen()}
    else:
        show(stopped(len(quiz.facts), "questions", file))
    if as_json:
        emit(result)


def take_part(experiment: JongmanExperiment, participant: str, resolve: Resolver, file: Path) -> None:
    """Let a participant go through the positions that are left, saving after each line."""
    read_pipes_as_utf8()
    remaining, total = experiment.remaining(participant), len(experiment.numbers)
    if remaining:
        say(f"Find each hidden position in as few questions as you can. Your time is recorded.\n{QUIZ_HELP}")
    for place, number in enumerate(remaining, total - len(remaining) + 1):
        say(f"\nPosition {place} of {total}. {_introduction(experiment.quiz(participant, number))}\n")
        if not _trial(experiment, participant, number, resolve, file):
            say(f"Stopped in position {place} of {total}. The same command resumes from {file}.")
            return
    say(f"\n{participant} has done all {total} positions. The results are in {file}.")


def _trial(
    experiment: JongmanExperiment, participant: str, number: int, resolve: Resolver, file: Path
) -> bool:
    def reply(line: str, seconds: float) -> str:
        entry = experiment.ask(participant, number, line, seconds=seconds, resolve=resolve)
        experiment.save(file)
        if entry.answer is None:
            return f"   {entry.understood}"
        return _answer_text(entry.understood, entry.answer, entry.counted)

    quiz = experiment.quiz(participant, number)
    if not _play(quiz, reply, as_json=False):
        return False
    if not quiz.finished:
        experiment.give_up(participant, number)
        experiment.save(file)
    say(f"{_revealed(quiz)}\n{_count(quiz)}.")
    return True
