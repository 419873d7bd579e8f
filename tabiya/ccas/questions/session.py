"""A reconstruction with a person, who can slip, go back, and stop for the day."""

from collections.abc import Iterable, Sequence
from typing import Any

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.questions import stored_fields
from tabiya.ccas.questions.knowledge import Fact, Knowledge
from tabiya.ccas.questions.models import Model
from tabiya.ccas.questions.questioner import ContradictionError, Question, Questioner
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.stored import envelope, read_json, reading, write_json

KIND, VERSION = "session", 1
UNLIKELY = 0.003  # the probability of a run of "no" answers, below which a slip is the better explanation


class Session:
    """A dialogue whose answers can be taken back, corrected and saved.

    The state is the list of ``facts``. After a change, a new questioner skips what they settle, so mending
    one answer costs none of the others. Facts that contradict each other raise ``ContradictionError``.
    """

    def __init__(self, model: Model, facts: Iterable[Fact] = (), *, ply: int | None = None) -> None:
        self.model, self.ply = model, ply
        self._earlier: list[list[Fact]] = []
        self._restart(list(facts))

    def _deduce(self, facts: Sequence[Fact]) -> tuple[Knowledge, list[int]]:
        """What these facts say, and the places of those that contradict earlier ones."""
        knowledge, clashes = Knowledge(tracked=self.model.identity == "tracked"), []
        for index, fact in enumerate(facts):
            try:
                knowledge.learn(*fact)
            except ContradictionError:
                clashes.append(index)
        return knowledge, clashes

    def _restart(self, facts: list[Fact]) -> None:
        knowledge, clashes = self._deduce(facts)
        if clashes:
            raise ContradictionError("the answers contradict each other.")
        questioner = self.model.questioner(ply=self.ply)
        _skip_settled(questioner, knowledge)
        self.facts = facts
        self.questioner = questioner
        self._knowledge = knowledge
        self._denials = 1.0  # the probability of the latest run of "no" answers

    @property
    def question(self) -> Question | None:
        """The open question; None once one board is left."""
        return self.questioner.ask()

    def answer(self, answer: bool) -> None:
        """Answer the open question. Raises ``ContradictionError``, and keeps nothing, if no board fits."""
        if (question := self.question) is None:
            raise InputError("there is no open question to answer.")
        try:
            self._knowledge.learn(question.pattern, answer)
            self.questioner.tell(answer)
            _skip_settled(self.questioner, self._knowledge)
        except ContradictionError:
            self._restart(self.facts)
            raise
        self._earlier.append(self.facts)
        self.facts = [*self.facts, (question.pattern, answer)]
        self._denials = 1.0 if answer else self._denials * (1 - question.probability)

    @property
    def looks_mistaken(self) -> bool:
        """Whether so many likely things have been denied in a row that an answer was probably wrong."""
        return self._denials < UNLIKELY

    def undo(self) -> bool:
        """Take back the last answer or correction. False if there is none."""
        if not self._earlier and not self.facts:
            return False
        self._restart(self._earlier.pop() if self._earlier else self.facts[:-1])
        return True

    def clashes(self, pattern: Pattern, answer: bool = True) -> list[int]:
        """The numbers, from 1, of the answers that cannot stand beside this one.

        Raises ``ContradictionError`` if no board fits it alone.
        """
        clashes = self._deduce([(pattern, answer), *self.facts])[1]
        if 0 in clashes:
            raise ContradictionError(
                f"no board fits {pattern}." if answer else f"every board fits {pattern}."
            )
        return clashes

    def state(self, pattern: Pattern, answer: bool = True) -> list[int]:
        """Take the person's word for something, dropping the answers that clash. Returns their numbers."""
        clashes, before = self.clashes(pattern, answer), self.facts
        kept = [fact for number, fact in enumerate(before, 1) if number not in clashes]
        self._restart([*kept, (pattern, answer)])
        self._earlier.append(before)
        return clashes

    def fix(self, number: int) -> list[int]:
        """Reverse answer ``number``, from 1. Returns the numbers of the dropped answers, with its own."""
        if not 1 <= number <= len(self.facts):
            raise InputError(f"there is no answer {number}: {len(self.facts)} have been given.")
        pattern, answer = self.facts[number - 1]
        return self.state(pattern, not answer)

    def save(self, path: PathLike) -> None:
        """Write the answers and the ply as JSON. The model is not saved."""
        fields = {"ply": self.ply, "answers": facts_to_json(self.facts)}
        write_json(path, envelope(KIND, VERSION, {}) | fields)

    @classmethod
    def load(cls, path: PathLike, model: Model) -> "Session":
        """Resume with any model, as the answers hold whoever asked. A damaged file raises ``InputError``."""
        data = read_json(path, what="a session of 'tabiya reconstruct'", versions={KIND: VERSION})
        with reading(path):
            return cls(model, facts_from_json(data["answers"]), ply=stored_fields.optional_ply(data["ply"]))


def _skip_settled(questioner: Questioner, knowledge: Knowledge) -> None:
    """Answer questions until one comes that the knowledge leaves open."""
    while question := questioner.ask():
        answer = knowledge.verdict(question.pattern)
        if answer is None:
            return
        questioner.tell(answer)


def facts_to_json(facts: Iterable[Fact]) -> list[dict[str, Any]]:
    return [{"ask": str(pattern), "answer": bool(answer)} for pattern, answer in facts]


def facts_from_json(entries: Any) -> list[Fact]:
    facts = []
    for entry in stored_fields.list_of(dict, entries, "answers"):
        pattern = Pattern.parse(stored_fields.of_type(str, entry["ask"], "ask"))
        facts.append((pattern, stored_fields.of_type(bool, entry["answer"], "answer")))
    return facts
