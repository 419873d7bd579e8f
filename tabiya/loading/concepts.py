"""Choices that need several parts of Tabiya: which reader a list file or a concept file needs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tabiya.ccas import concept_files
from tabiya.ccas.concepts import Concepts
from tabiya.ccas.list_reader import ListFile, parse_lists
from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.relevance import RelevanceLists, list_text
from tabiya.concepts.protocol import Concept
from tabiya.errors import InputError, MissingDependencyError, clipped, suggestion
from tabiya.files import PathLike
from tabiya.progress import notice
from tabiya.rules.computed_lists import computed_lists
from tabiya.rules.named import Rules
from tabiya.rules.naming import Namer
from tabiya.rules.sources import LIBRARY

if TYPE_CHECKING:
    from tabiya.ccas.concepts import Naming

RULE_SUFFIXES = (".pl", ".pro", ".prolog")
MOST_NAMED = 5_000  # of a larger set, only so many of the most telling are named


def check_list_text(text: str, path: PathLike) -> ListFile:
    """Every list, mistake and doubt. Plain facts are read without Prolog; clauses need it."""
    file = parse_lists(text, str(path))
    try:
        return computed_lists(text, path) if file.has_clauses else file
    except MissingDependencyError as error:
        raise MissingDependencyError(f"{path} holds clauses, so {error}") from error


def check_lists(path: PathLike) -> ListFile:
    return check_list_text(list_text(path), path)


def read_lists(path: PathLike) -> RelevanceLists:
    """A list file, or the built-in ``"paper"`` or ``"general"``."""
    return RelevanceLists.of_file(check_lists(path))


def is_rule_file(path: PathLike) -> bool:
    return (path == LIBRARY and not Path(path).is_file()) or Path(path).suffix.lower() in RULE_SUFFIXES


def read_concepts(path: PathLike) -> Sequence[Concept]:
    """The ``Concepts`` that ``tabiya mine -o`` wrote, or those of a rule file or of ``"library"``."""
    return read_concept_files([path])[0]


def read_concept_files(
    paths: Sequence[PathLike], *, time_limit: float | None = None
) -> list[Sequence[Concept]]:
    """The concepts of each file. Rule files may use each other's, and the mined ones."""
    mined = {path: concept_files.read_concepts(path) for path in paths if not is_rule_file(path)}
    rule_files = [path for path in paths if path not in mined]
    if not rule_files:
        return [mined[path] for path in paths]
    used = mined.values() if set(rule_files) != {LIBRARY} else ()
    named = Rules.read(*rule_files, mined=used, **({"time_limit": time_limit} if time_limit else {})).concepts
    own = {path: [one for one in named if one.definition.source.name == str(path)] for path in rule_files}
    for path in (path for path in rule_files if not own[path]):
        raise InputError("defines no concept. One reads: concept(name, P) :- at(P, bK, g8).", path=path)
    return [mined[path] if path in mined else own[path] for path in paths]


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


def concepts_to_explain(paths: Sequence[PathLike] = (), *, top: int = 150) -> list[Concept]:
    """The concepts of these files, with the ``top`` of each mined set; by default, the library."""
    if not paths:
        rules = _rules_if_possible((), [])
        return list(rules.concepts) if rules else []
    files = read_concept_files(paths)
    return [
        one
        for own in files
        for one in (named_if_possible(own.top(top)) if isinstance(own, Concepts) else own)
    ]


def name_concepts(concepts: Concepts, rules: Rules | None = None) -> Concepts:
    """The same concepts, under the names of the named concepts that they imply. By default, the library's."""
    rows = sorted((-concepts.merits()).argsort(kind="stable")[:MOST_NAMED].tolist())
    found = Namer(rules or Rules.read()).namings(concepts.patterns.take(rows))
    by_row = dict(zip(rows, found, strict=True))
    return replace(concepts, namings=[by_row.get(row) for row in range(len(concepts))])


def named_if_possible(concepts: Concepts, rule_files: Sequence[PathLike] = ()) -> Concepts:
    """``name_concepts``, but without SWI-Prolog the concepts keep their labels, unless files were given."""
    rules = _rules_if_possible(rule_files, [concepts] if rule_files else [])
    return concepts if rules is None else name_concepts(concepts, rules)


def pattern_names(patterns: Iterable[Pattern], rule_files: Sequence[PathLike] = ()) -> dict[Pattern, str]:
    """The name of each pattern, or its label where it has none or SWI-Prolog is missing."""
    distinct = list(dict.fromkeys(patterns))
    rules = _rules_if_possible(rule_files, []) if distinct else None
    found: Sequence[Naming | None] = (
        Namer(rules).namings(PatternSet.of(distinct)) if rules else [None] * len(distinct)
    )
    return {pattern: (naming or pattern).name for pattern, naming in zip(distinct, found, strict=True)}


def _rules_if_possible(rule_files: Sequence[PathLike], mined: list[Concepts]) -> Rules | None:
    try:
        return Rules.read(*rule_files, mined=mined)
    except MissingDependencyError:
        if rule_files:
            raise
        notice('With SWI-Prolog installed, patterns would get names such as "king\'s fianchetto".')
        return None
