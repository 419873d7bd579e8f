"""Choices that need several parts of Tabiya: which reader a list file or a concept file needs."""

from collections.abc import Iterable, Sequence

from tabiya.ccas import concept_files
from tabiya.ccas.concepts import Concepts
from tabiya.ccas.relevance import RelevanceLists
from tabiya.datasets.concept import Concept
from tabiya.errors import InputError, clipped, suggestion
from tabiya.files import PathLike


def read_lists(path: PathLike) -> RelevanceLists:
    """A list file, or the built-in ``"paper"`` or ``"general"``."""
    return RelevanceLists.read(path)


def read_concepts(path: PathLike) -> Concepts:
    """The concepts that ``tabiya mine -o`` wrote."""
    return concept_files.read_concepts(path)


def pick_concepts(
    sources: Iterable[Sequence[Concept]], names: Sequence[str] = (), *, top: int | None = None
) -> list[Concept]:
    """The concepts with these ids or names. With none, all of them, or the ``top`` of each mined set."""
    if not names:
        return [
            one for own in sources for one in (own.top(top) if top and isinstance(own, Concepts) else own)
        ]
    by_name = {key.casefold(): one for own in sources for one in own for key in (one.name, one.id)}
    for name in (name for name in names if name.casefold() not in by_name):
        known = [key for one in by_name.values() for key in (one.name, one.id)]
        raise InputError(f"no concept has the name or id '{clipped(name)}'.{suggestion(name, known)}")
    return [by_name[name.casefold()] for name in names]
