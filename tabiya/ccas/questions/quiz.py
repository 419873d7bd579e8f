"""Jongman's experiment: Tabiya hides a position, and a person asks."""

import base64
import re
from collections.abc import Iterable

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.questions import stored_fields
from tabiya.ccas.questions.knowledge import Fact, Knowledge
from tabiya.ccas.questions.models import Model
from tabiya.ccas.questions.questioner import MAX_SELECTORS
from tabiya.ccas.questions.reconstruction import Transcript, all_values, reconstruct
from tabiya.ccas.questions.session import facts_from_json, facts_to_json
from tabiya.datasets.attributes import EXTRAS
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike
from tabiya.stored import envelope, read_json, reading, write_json

KIND, VERSION = "quiz", 1

_SHORT = re.compile(r"(?<![\w=|\[])([wb][KQRBNP])([a-h][1-8])\b", re.IGNORECASE)
_SEPARATOR = re.compile(r"(?<=[\w\]-])[\s,]+(?=\[|\w+\s*(!?=|≠))")


def parse_question(text: str) -> Pattern:
    """A pattern, in which ``wNc4`` may stand for ``[c4=wN]``, and a space or a comma for ``&``.

    Raises ``InputError`` for text that is no pattern.
    """
    expanded = _SHORT.sub(r"[\2=\1]", text.strip(" ?"))
    return Pattern.parse(_SEPARATOR.sub(" & ", expanded))


class Quiz:
    """A hidden position that answers questions. ``facts`` holds the counted ones, with their answers.

    The asker knows that it has no extra promoted piece; a FEN with one raises ``InputError``.
    """

    def __init__(
        self, fen: str, *, title: str = "", ply: int | None = None, asked: Iterable[Pattern] = ()
    ) -> None:
        self.fen, self.title, self.ply = fen, title, ply
        self._values = all_values(Positions.from_fens([fen]), 0)
        if any(self._values[name] != "-" for name in EXTRAS):
            raise InputError("a quiz position cannot have an extra promoted piece.")
        self._knowledge = Knowledge(extras=False)
        self.facts: list[Fact] = []
        for pattern in asked:
            self.ask(pattern)

    @classmethod
    def draw(cls, positions: Positions, *, seed: int | None = None) -> "Quiz":
        """Hide one of these positions, at random. Raises ``EmptySelectionError`` if none is fit to hide."""
        rows = np.flatnonzero((positions.column("wX")[0] == 0) & (positions.column("bX")[0] == 0))
        if not len(rows):
            raise EmptySelectionError(
                "no position is left to hide. Give games that the model has not learned."
            )
        row = int(np.random.default_rng(seed).choice(rows))
        if positions.games.is_diagram[positions.row[row]]:
            return cls(positions.fen(row))
        tags = positions.tags(row)
        title = f"{tags.get('White', '?')} – {tags.get('Black', '?')} {tags.get('Date', '')[:4].strip('?')}"
        return cls(positions.fen(row), title=title, ply=int(positions.ply[row]))

    def settled(self, pattern: Pattern) -> bool | None:
        """The answer, if it follows from earlier ones; otherwise None."""
        return self._knowledge.verdict(pattern)

    def ask(self, pattern: Pattern) -> bool:
        """The answer. A question that was settled already is not counted.

        Raises ``InputError`` for more than eight selectors.
        """
        if len(pattern) > MAX_SELECTORS:
            raise InputError(f"a question has at most {MAX_SELECTORS} selectors, as the machine's do.")
        answer = pattern.holds(self._values)
        if self.settled(pattern) is None:
            self._knowledge.learn(pattern, answer)
            self.facts.append((pattern, answer))
        return answer

    def pieces(self) -> dict[int, chess.Piece]:
        """The pieces that the answers have placed for certain, by square."""
        return self._knowledge.pieces()

    def open_attributes(self) -> list[str]:
        """What is still to be found; the quiz is over when nothing is."""
        return self._knowledge.open_attributes()

    def machine(self, model: Model) -> Transcript:
        """How the model does on the same position."""
        return reconstruct(model, self.fen, ply=self.ply)

    def save(self, path: PathLike) -> None:
        """Write the quiz as JSON, with the position in Base64 so that a glance spoils nothing."""
        hidden = base64.b64encode(f"{self.fen}\n{self.title}".encode()).decode()
        fields = {"hidden": hidden, "ply": self.ply, "answers": facts_to_json(self.facts)}
        write_json(path, envelope(KIND, VERSION, {}) | fields)

    @classmethod
    def load(cls, path: PathLike) -> "Quiz":
        """Resume a saved quiz. Raises ``InputError`` if it is damaged, or an answer is not the true one."""
        data = read_json(path, what="a session of 'tabiya quiz'", versions={KIND: VERSION})
        with reading(path):
            hidden = base64.b64decode(stored_fields.of_type(str, data["hidden"], "hidden"), validate=True)
            fen, title = hidden.decode().split("\n", 1)
            quiz = cls(fen, title=title, ply=stored_fields.optional_ply(data["ply"]))
            for number, (pattern, answer) in enumerate(facts_from_json(data["answers"]), 1):
                if quiz.ask(pattern) != answer:
                    raise ValueError(f"answer {number} is not true of the hidden position")
            return quiz
