"""Finding a named concept from a player's words, such as "Does Black have the bishop pair?"."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.kinds import as_concept
from tabiya.concepts.protocol import Concept
from tabiya.errors import InputError, MissingDependencyError, clipped, suggestion
from tabiya.files import PathLike
from tabiya.loading.concepts import read_concept_files
from tabiya.questions.knowledge import some_piece_on
from tabiya.rules.sources import LIBRARY

_SIDES = ("white", "black")
_FILLERS = frozenset(
    {
        "a",
        "an",
        "the",
        "is",
        "are",
        "it",
        "this",
        "there",
        "has",
        "have",
        "does",
        "do",
        "got",
        "for",
        "structure",
    }
)


def _words(text: str) -> tuple[str, str]:
    """The side that some words name, or nothing; and the rest, without accents, plurals or small words."""
    plain = unicodedata.normalize("NFKD", text.casefold().replace("...", " black "))
    plain = re.sub("['’\u0300-\u036f]", "", plain)
    words = [word.removesuffix("s") for word in re.findall(r"[^\W_]+", plain) if word not in _FILLERS]
    side = next((word for word in words if word in _SIDES), "")
    return side, " ".join(word for word in words if word != side)


class ConceptResolver:
    """Called with some words, it gives the concept of that name or id: the library's, or one of ``files``.

    ``concepts`` are known too, and come before those.

    Letter case, accents and small words do not matter. Nothing is read until the first call, unless files are
    given. It raises ``InputError`` for an unknown name, and for one that needs a side and has none.
    """

    def __init__(self, files: Sequence[PathLike] = (), *, concepts: Sequence[Concept] = ()) -> None:
        self._files, self._concepts = list(files), concepts
        if files:
            self._by_words  # noqa: B018 (a faulty file is reported before any question is asked)

    @cached_property
    def _by_words(self) -> dict[tuple[str, str], Concept]:
        try:
            sets = read_concept_files(list(dict.fromkeys([LIBRARY, *self._files])))
        except MissingDependencyError:
            if not self._files:
                raise
            sets = read_concept_files(self._files)
        return {
            _words(name): concept
            for concepts in (*sets, self._concepts)
            for concept in concepts
            for name in (concept.id, concept.name)
        }

    def __call__(self, text: str) -> Concept:
        side, rest = _words(text)
        try:
            known = self._by_words
        except MissingDependencyError as error:
            raise InputError(
                f"'{clipped(text)}' is not understood. If it names a concept: {error}"
            ) from error
        if (side, rest) in known:
            return as_concept(known[side, rest])
        if not side and any((other, rest) in known for other in _SIDES):
            raise InputError(f"whose? Put White or Black before '{clipped(text)}'.")
        names = {
            words: re.sub(r" \((White|Black)\)$", "", concept.name) for (_, words), concept in known.items()
        }
        hint = (
            suggestion(rest, dict.fromkeys(names.values()))
            or " Try Kg1, ...Bg7, e4 or White has the bishop pair."
        )
        raise InputError(f"'{clipped(text)}' is not understood.{hint}")


def as_statement(concept: Concept) -> Pattern:
    """What ``read_question`` gave, for ``Session.state``. Raises ``InputError`` unless it places pieces."""
    if not isinstance(concept, Pattern) or any(
        selector.relation and not some_piece_on(selector) for selector in concept.selectors
    ):
        raise InputError("only where pieces stand can be used here, such as Qd3 or ...Bg7.")
    return concept
