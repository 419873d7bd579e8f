"""Writing a concept's clauses, and editing them in a rule file while the rest stays as it was written.

None of this needs Prolog.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count

from tabiya.ccas.motifs.motif import Motif
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import atom, comment, name_for, readable_atom
from tabiya.ccas.selectors import Selector
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.errors import InputError
from tabiya.rules.terms import pattern_goal

_TOKEN = re.compile(
    r"""(?P<comment>%[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<end>\.(?=\s|%|rel\b|\Z))
    |0'\\?.|(?P<quote>['"])(?:\\x[0-9a-fA-F]+\\?|\\.|(?P=quote){2}|(?!(?P=quote))[^\\\n])*+(?P=quote)
    |\w+|:-|\S""",
    re.DOTALL | re.VERBOSE,
)
_BEFORE_A_NAME = (["concept", "("], ["title", "("])
_CONNECTIVES = ("if", "and", "or", "not")
# The goals that `concept_clause` writes.
_PATTERN_GOAL = re.compile(r"pattern\(P, ('[^']*')\)")
_SELECTOR_GOAL = re.compile(r"(\\\+ )?at(?:_any)?\(P, (\w+), \[?([^])]*)\]?\)")


def concept_goal(concept: Concept) -> str:
    """The goal, about ``P``, that succeeds where a concept holds. Raises ``InputError`` if it has none."""
    goal = with_defaults(concept).prolog_goal()
    if goal is None:
        raise InputError(f"'{concept.name}' cannot be written in Prolog. Use mined or named concepts.")
    return goal


def is_named(concept: Concept) -> bool:
    """Whether Prolog clauses define it, so that it has a name there already."""
    return concept.to_json().get("kind") == "named"


def definition_texts(concepts: Iterable[Concept]) -> list[str]:
    """The clauses behind these concepts, beyond the library's, without repeats."""
    texts = (text for concept in concepts for text in with_defaults(concept).prolog_definitions())
    return list(dict.fromkeys(texts))


def definitions_of(concepts: Iterable[Concept]) -> list[str]:
    """``definition_texts``, each under a heading, so that a written file stands alone."""
    return [f"% Definitions that the rules above use\n\n{text}\n" for text in definition_texts(concepts)]


def definitions_by_id(concepts: Iterable[Concept]) -> str:
    """Clauses that make each concept ``concept(Id, P)``; none for a named one, or one that has no goal."""
    clauses = {}
    for concept in concepts:
        name, goal = atom(concept.id), with_defaults(concept).prolog_goal()
        if goal is not None and not is_named(concept):
            clauses[name] = f"concept({name}, P) :- {goal}.\ntitle({name}, {atom(concept.name)}).\n"
            if concept.to_json().get("kind") == "structure":
                clauses[name] += f"must_stand({name}).\n"
    return "".join(clauses.values())


def concept_clause(title: str, pattern: Concept, *, taken: Collection[str] = ()) -> str:
    """The clauses that give a pattern, or any concept with a goal, a name. Its title may be any text.

    The name is made from the title, with a number if it is among the ``taken`` ids. A motif of either colour
    becomes a concept for each. Raises ``InputError`` for a title without a letter or digit, or of over 80
    characters.
    """
    name, title = concept_name(title, taken=taken), " ".join(title.split())
    name, sides = readable_atom(name), with_defaults(pattern).by_side()
    forms = {f"{name}(white)": sides[0], f"{name}(black)": sides[1]} if sides else {name: pattern}
    clauses = ""
    for head, form in forms.items():
        goal = pattern_goal(form) if isinstance(form, Pattern) else concept_goal(form)
        clauses += f"{comment(with_defaults(form).describe())}concept({head}, P) :- {goal}.\n"
    return f"{clauses}title({name}{'(_)' if sides else ''}, {readable_atom(title)}).\n"


def concept_name(title: str, *, taken: Collection[str] = ()) -> str:
    """The id that ``concept_clause`` gives a concept of this title. Raises as it does."""
    stem = name_for(title)
    if not stem or len(" ".join(title.split())) > 80:
        raise InputError("a name needs a letter or a digit, and at most 80 characters.")
    return next(
        name for name in chain([stem], (f"{stem}_{number}" for number in count(2))) if name not in taken
    )


@dataclass(frozen=True)
class _Statement:
    """A fact, clause or rule, without its comments."""

    tokens: list[re.Match[str]]

    @property
    def words(self) -> list[str]:
        return [token[0] for token in self.tokens]

    @property
    def span(self) -> tuple[int, int]:
        return self.tokens[0].start(), self.tokens[-1].end()

    @property
    def is_clause(self) -> bool:
        return ":-" in self.words or "then" in self.words

    def is_about(self, predicate: str, id_: str) -> bool:
        return self.words[:2] == [predicate, "("] and self.names(2, id_)

    def names(self, place: int, id_: str) -> bool:
        """Whether the token at this place begins that concept's id, for either colour."""
        words = [token[0] for token in self.tokens[place : place + 2]]
        is_sided = _stem(id_) != id_
        return bool(words) and _unquoted(words[0]) == _stem(id_) and (words[1:] == ["("]) == is_sided


def _statements(text: str) -> Iterator[_Statement]:
    tokens = []
    for token in _TOKEN.finditer(text):
        if not token["comment"]:
            tokens.append(token)
        if token["end"]:
            yield _Statement(tokens)
            tokens = []
    if tokens:
        yield _Statement(tokens)


def _unquoted(word: str) -> str:
    if len(word) < 2 or word[0] not in "'\"":
        return word
    escape = rf"\\x([0-9a-fA-F]{{1,5}})\\?|\\(.)|({word[0]})\3"
    return re.sub(escape, lambda found: found[2] or found[3] or chr(int(found[1], 16)), word[1:-1])


def _stem(id_: str) -> str:
    """The name in an id such as ``hedgehog(black)``."""
    sided = re.fullmatch(r"(.+)\(\w+\)", id_)
    return _unquoted(sided[1]) if sided else id_


def _edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    pieces, at = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[at:start], new]
        at = end
    return "".join(pieces) + text[at:]


def lists_and_clauses(text: str) -> tuple[str, str]:
    """A list file as two texts, in which everything keeps its line: its ``rel/2`` facts, and all the rest.

    The first keeps every offset too. The second is empty for a file without clauses.
    """
    statements = list(_statements(text))
    if not any(statement.is_clause for statement in statements):
        return text, ""
    without_clauses, without_lists, last = [], [], 0
    for statement in statements:
        start, end = statement.span
        if statement.words[0].lower() == "rel" and not statement.is_clause:
            without_lists.append((start, end, "\n" * text.count("\n", start, end)))
        else:
            without_clauses.append((start, end, re.sub(".", " ", text[start:end])))
            last = end
    return _edited(text, without_clauses), _edited(
        text[:last], [edit for edit in without_lists if edit[0] < last]
    )


def without_concept(text: str, id_: str) -> str:
    """A rule file without a concept's clauses and its title, for both colours.

    Every comment stays, but for a description that is still as ``concept_clause`` wrote it. The comment
    above a removed clause is parted from the next by an empty line.
    """
    for statement in reversed(list(_statements(text))):
        if statement.is_about("concept", id_) or statement.is_about("title", id_):
            text = _without(text, *statement.span)
    return text


def _without(text: str, start: int, end: int) -> str:
    """The text without the statement at these offsets."""
    before, removed, after = text[:start], text[start:end], text[end:]
    for description in _descriptions(removed):
        if f"\n{before}".endswith(f"\n{description}"):
            before = before.removesuffix(description)
    before += _comments(removed)
    rest_of_line, _, later = after.partition("\n")
    above, line_end, indent = before.rpartition("\n")
    if indent.strip():
        return before + after
    before, after = above + line_end, after.lstrip(" \t") if rest_of_line.strip() else later
    if not after:
        return before.rstrip("\n") + "\n" * bool(before.strip())
    if rest_of_line.lstrip().startswith("%") and later.split("\n")[0].strip():
        return f"{before}{rest_of_line.lstrip()}\n\n{later}"
    is_under_comment = above.rpartition("\n")[2].lstrip().startswith("%")
    if is_under_comment and not after.startswith("\n"):
        return f"{before}\n{after}"
    return before + (after.removeprefix("\n") if before.endswith("\n\n") or not before else after)


def _comments(statement: str) -> str:
    """Those inside it, a line each."""
    return "".join(f"{token[0]}\n" for token in _TOKEN.finditer(statement) if token["comment"])


def _descriptions(clause: str) -> set[str]:
    """The comments that ``concept_clause`` may have written above a clause with this goal."""
    try:
        forms = tuple(Pattern.parse(_unquoted(quoted)) for quoted in _PATTERN_GOAL.findall(clause))
        selectors = [
            Selector.of(attribute, map(_unquoted, values.split(", ")), negated=bool(negation))
            for negation, attribute, values in _SELECTOR_GOAL.findall(clause)
        ]
        forms = forms or ((Pattern(selectors),) if selectors else ())
    except InputError:
        return set()
    either = [Motif("", forms[:count]) for count in range(1, len(forms) + 1)]
    as_given = [Motif("", forms, "white")] if forms else []
    return {comment(motif.describe()) for motif in either + as_given}


def with_concept_renamed(text: str, id_: str, title: str, *, taken: Collection[str] = ()) -> str:
    """A rule file in which a concept has a new title, and the name that ``concept_name`` makes of it.

    Clauses and rules that use the concept follow, and every comment stays. Raises as ``concept_name`` does.
    """
    old, new = _stem(id_), readable_atom(concept_name(title, taken=taken))
    titled = f"title({new}{'' if old == id_ else '(_)'}, {readable_atom(' '.join(title.split()))})."
    edits, last_clause_end, has_title = [], None, False
    for statement in _statements(text):
        if statement.is_about("title", id_):
            start, end = statement.span
            edits.append((start, end, _comments(text[start:end]) + ("" if has_title else titled)))
            has_title = True
            continue
        if statement.is_about("concept", id_):
            last_clause_end = statement.span[1]
        words = statement.words
        for place, token in enumerate(statement.tokens[1:], 1):
            is_name = words[max(place - 2, 0) : place] in _BEFORE_A_NAME or words[place - 1] in _CONNECTIVES
            if is_name and statement.names(place, id_):
                edits.append((*token.span(), new))
    if last_clause_end is not None and not has_title:
        rest_of_line = text[last_clause_end:].partition("\n")[0]
        at = last_clause_end + len(rest_of_line) * rest_of_line.lstrip().startswith("%")  # it stays beside
        edits.append((at, at, f"\n{titled}"))
    return _edited(text, edits)
