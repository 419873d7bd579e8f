"""The game of Jongman's experiment: Tabiya hides a position, and a person asks."""

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.kinds import concept_from_json
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.datasets.attributes import EXTRAS, Identity, check_identity
from tabiya.datasets.learned_games import leave_out_learned
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import positions_from_json, positions_to_json
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike
from tabiya.questions import stored_fields
from tabiya.questions.knowledge import Knowledge
from tabiya.questions.models import Model
from tabiya.questions.questioner import MAX_SELECTORS
from tabiya.questions.reconstruction import Transcript, play
from tabiya.questions.rivals import has_rival
from tabiya.questions.speech import parse_question as parse_question
from tabiya.stored import envelope, read_json, reading, write_json

KIND, VERSION = "quiz", 3


def rows_fit_to_hide(positions: Positions) -> np.ndarray:
    """Those without an extra promoted piece."""
    return np.flatnonzero(np.logical_and.reduce([positions.column(name)[0] == 0 for name in EXTRAS]))


def unlearned(positions: Positions, models: Iterable[Model]) -> Positions:
    """Those from games that no model has learned. Raises ``EmptySelectionError`` if that leaves none."""
    if not (seen := [model.seen for model in models]):
        return positions
    learner = "the model" if len(seen) == 1 else "the models"
    remedy = "Learn with `holdout=0.2`, or give other games."
    return positions[
        leave_out_learned(
            positions.games, positions.row, np.concatenate(seen), learner=learner, remedy=remedy
        )
    ]


class Quiz:
    """A hidden position that answers any concept. ``facts`` holds the counted ones, with their answers.

    The asker knows that it has no extra promoted piece; a FEN with one raises ``InputError``. ``position`` is
    the same one with its game, which lets it answer about moves and name pieces by where they started.
    """

    def __init__(
        self,
        fen: str,
        *,
        title: str = "",
        ply: int | None = None,
        asked: Iterable[Concept] = (),
        position: Positions | None = None,
    ) -> None:
        self.fen, self.title, self.ply = fen, title, ply
        diagram = Positions.from_fens([fen])
        self._position = diagram if position is None else position
        if not np.array_equal(self._position.squares, diagram.squares):
            raise InputError("`position` must be the one position that the FEN shows.")
        if not len(rows_fit_to_hide(self._position)):
            raise InputError("a quiz position cannot have an extra promoted piece.")
        self._game: int | None = int(self._position.games.fingerprints[self._position.row[0]])
        self._knowledge = Knowledge(tracked=self.identity == "tracked", extras=False)
        self._finished: bool | None = False
        self.facts: list[tuple[Concept, bool]] = []
        for concept in asked:
            self.ask(concept)

    @classmethod
    def of(cls, positions: Positions, row: int) -> "Quiz":
        """Hide one of these positions, under their identity."""
        if positions.games.is_diagram[positions.row[row]]:
            return cls(positions.fen(row))
        tags = positions.tags(row)
        title = f"{tags.get('White', '?')} – {tags.get('Black', '?')} {tags.get('Date', '')[:4].strip('?')}"
        if positions.games.turned[positions.row[row]]:
            title = f"{title.rstrip()}, with the colours exchanged"
        return cls(positions.fen(row), title=title, ply=int(positions.ply[row]), position=positions[row])

    @classmethod
    def draw(
        cls, positions: Positions, *, seed: int | None = None, unseen_by: Iterable[Model] = ()
    ) -> "Quiz":
        """Hide one of these positions, at random, from a game that none of these models has learned.

        Raises ``EmptySelectionError`` if none is fit to hide.
        """
        positions = unlearned(positions, unseen_by)
        rows = rows_fit_to_hide(positions)
        if not len(rows):
            raise EmptySelectionError(
                "no position is left to hide. Give games that the model has not learned."
            )
        return cls.of(positions, int(np.random.default_rng(seed).choice(rows)))

    @property
    def identity(self) -> Identity:
        """How ``wqN`` and the like are meant: by the diagram, or by where the pieces started."""
        return self._position.identity

    @property
    def _has_moves(self) -> bool:
        return not self._position.games.is_diagram[self._position.row[0]]

    def settled(self, pattern: Concept) -> bool | None:
        """The answer, if it was given before or follows by elimination; otherwise None."""
        if isinstance(pattern, Pattern):
            return self._knowledge.verdict(pattern)
        return next((answer for concept, answer in self.facts if concept.id == pattern.id), None)

    def ask(self, pattern: Concept) -> bool:
        """The answer, for a pattern or any other concept. A question that was settled is not counted.

        Raises ``InputError`` for more than eight selectors, and for a question about unknown moves.
        """
        concept = with_defaults(pattern)
        parts = concept.parts() or (concept,)
        if sum(with_defaults(part).size() for part in parts) > MAX_SELECTORS:
            raise InputError(f"a question has at most {MAX_SELECTORS} selectors, as the machine's do.")
        if concept.needs_moves() and not self._has_moves:
            raise InputError("this position is a bare diagram, so nothing is known of the moves around it.")
        answer = bool(concept.at_once().evaluate(self._position)[0] > 0)
        if self.settled(pattern) is None:
            for part in [pattern, *parts] if answer and not isinstance(pattern, Pattern) else [pattern]:
                if isinstance(part, Pattern):
                    self._knowledge.learn(part, answer)
            self.facts.append((pattern, answer))
            self._finished = self._finished or None
        return answer

    @property
    def finished(self) -> bool:
        """Whether the answers leave one diagram."""
        if self._finished is None:
            self._finished = not has_rival(self._position, self._knowledge, self.facts)
        return self._finished

    def pieces(self) -> dict[int, chess.Piece]:
        """The pieces that the answers have placed for certain, by square."""
        return self._position.board(0).piece_map() if self.finished else self._knowledge.pieces()

    def open_attributes(self) -> list[str]:
        """What elimination has not settled; nothing once the quiz is ``finished``."""
        return [] if self.finished else self._knowledge.open_attributes()

    def is_learned_by(self, model: Model) -> bool | None:
        """Whether the model learned from the hidden game; None if the quiz's file does not name that game."""
        if self._game is None:
            return None
        return self._game in model.seen or bool(model.has_seen(self._position)[0])

    def machine(self, model: Model) -> Transcript:
        """How the model does on the same position. That is no fair test if it ``is_learned_by`` the model."""
        position = self._position if self.identity == model.identity else Positions.from_fens([self.fen])
        return play(model, position, 0, self.ply, simple=False)

    def to_json(self) -> dict[str, Any]:
        """The position, in Base64 so that a glance spoils nothing, and the answers."""
        hidden: dict[str, Any] = {"fen": self.fen, "title": self.title}
        if self._has_moves:
            hidden |= {"identity": self.identity, "position": positions_to_json(self._position, moves=True)}
        return {
            "hidden": base64.b64encode(json.dumps(hidden).encode()).decode(),
            "ply": self.ply,
            "game": self._game,
            "answers": [fact_to_json(concept, answer) for concept, answer in self.facts],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Quiz":
        """The quiz that ``to_json`` described. Raises ``ValueError`` or ``KeyError`` if it is damaged."""
        text = base64.b64decode(stored_fields.of_type(str, data["hidden"], "hidden"), validate=True).decode()
        if data.get("format_version") == 1:
            hidden = dict(zip(("fen", "title"), text.split("\n", 1), strict=True))
        else:
            hidden = json.loads(text)
        quiz = cls(
            stored_fields.of_type(str, hidden["fen"], "fen"),
            title=stored_fields.of_type(str, hidden["title"], "title"),
            ply=stored_fields.optional_ply(data["ply"]),
            position=_stored_position(hidden),
        )
        if quiz._has_moves and quiz.ply not in (None, quiz._position.ply[0]):
            raise ValueError("'ply' is not that of the hidden position")
        if data.get("game") is not None:
            quiz._game = stored_fields.fingerprint(data["game"])
        elif quiz.ply is not None:
            quiz._game = None
        for number, entry in enumerate(stored_fields.list_of(dict, data["answers"], "answers"), 1):
            notation = stored_fields.of_type(str, entry["ask"], "ask")
            concept = concept_from_json(entry["concept"]) if "concept" in entry else Pattern.parse(notation)
            if quiz.ask(concept) != stored_fields.of_type(bool, entry["answer"], "answer"):
                raise ValueError(f"answer {number} is not true of the hidden position")
        return quiz

    def save(self, path: PathLike) -> None:
        """Write the quiz as JSON, with the position in Base64 so that a glance spoils nothing."""
        write_json(path, envelope(KIND, VERSION, {}) | self.to_json(), resumed=True)

    @classmethod
    def load(cls, path: PathLike) -> "Quiz":
        """Resume a saved quiz. Raises ``InputError`` if it is damaged, or an answer is not the true one."""
        data = read_json(path, what="a session of 'tabiya quiz'", versions={KIND: VERSION})
        with reading(path):
            return cls.from_json(data)


def _stored_position(hidden: Mapping[str, Any]) -> Positions | None:
    if "position" not in hidden:
        return None
    return positions_from_json(hidden["position"], check_identity(hidden["identity"]))


def fact_to_json(concept: Concept, answer: bool) -> dict[str, Any]:
    """A pattern is kept as its text. Any other concept is kept whole, so that it needs no other file."""
    full = with_defaults(concept)
    entry: dict[str, Any] = {"ask": full.notation(), "answer": answer}
    if not isinstance(concept, Pattern):
        entry["concept"] = concept.to_json() | {"definitions": list(full.prolog_definitions())}
    return entry
