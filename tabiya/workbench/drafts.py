"""``Draft``: the texts in the page, saved or not, as lists and as named concepts."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tabiya.ccas.concepts import Concepts
from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relevance import RelevanceList, with_list
from tabiya.loading.lists import check_list_text
from tabiya.loading.rules import check_rule_texts
from tabiya.rules.editing import lists_and_clauses
from tabiya.rules.named import Rules
from tabiya.rules.naming import Namer
from tabiya.workbench.selections import Lists

NO_PROLOG = "Install SWI-Prolog to name concepts, and to see the names of those that are found."


class Names:
    """The library with the expert's clauses, by the name of their file. Raises ``MissingDependencyError``."""

    def __init__(self, texts: tuple[tuple[str, str], ...]) -> None:
        self.rules, self.remarks = check_rule_texts(dict(texts))
        self._lock = threading.Lock()

    def checked(self) -> Rules:
        """The rules. Raises their first mistake."""
        if self.remarks.errors:
            raise self.remarks.errors[0]
        return self.rules

    @cached_property
    def _namer(self) -> Namer:
        return Namer(self.checked())

    def named(self, concepts: Concepts) -> Concepts:
        with self._lock:
            return concepts.named(self._namer.namings(concepts.patterns))

    def of_patterns(self, patterns: Sequence[str]) -> dict[str, dict[str, object]]:
        """For each that implies a named concept: its ``name``, ``known_as`` and ``implies``."""
        with self._lock:
            found = self._namer.namings(PatternSet.of(map(Pattern.parse, patterns)))
        return {pattern: naming._asdict() for pattern, naming in zip(patterns, found, strict=True) if naming}


@dataclass(frozen=True)
class WrittenList:
    list: RelevanceList
    start: int  # offsets in the text
    end: int


class Draft:
    """A list file's text. Its plain lists are read apart from its clauses, so an edit waits for no Prolog."""

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self._facts, self.clauses = lists_and_clauses(text)
        file = check_list_text(self._facts, name)
        pairs = zip(file.facts, file.spans, strict=True)
        self.written = [WrittenList(RelevanceList(*fact), *span) for fact, span in pairs]
        if re.search(r"\brel\s*\(", re.sub("%.*", "", self.clauses)):  # some lists are computed
            file = check_list_text(text, name)
        self.errors = [error for error in file.errors if not error.cause.startswith("holds no list")]
        self.warnings = file.warnings
        self._lists = tuple(RelevanceList(*fact) for fact in file.facts)

    @property
    def lists(self) -> Lists:
        """All of them, of which there may be none. Raises the first mistake among them."""
        if self.errors:
            raise self.errors[0]
        return self._lists

    @property
    def computed(self) -> list[RelevanceList]:
        """Those that only clauses give."""
        written = [entry.list for entry in self.written]
        return [relevance for relevance in self._lists if relevance not in written]

    def with_list(self, index: int, replacement: RelevanceList | None) -> str:
        """The text with a written list replaced or removed; past the last, with one more."""
        if index >= len(self.written):
            return with_list(self.text, len(self.text), replacement)
        entry, edited = self.written[index], with_list(self._facts, index, replacement)
        rest = self.text[entry.end + 1 :]
        return self.text[: entry.start] + edited[entry.start : len(edited) - len(rest)] + rest
