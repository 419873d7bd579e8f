"""Changing the text of a rule file, and leaving the rest of it as it was written. Prolog is not needed."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tabiya.ccas.prolog_text import readable_atom
from tabiya.rules.writing import concept_name

_TOKEN = re.compile(
    r"""(?P<comment>%[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<end>\.(?=\s|%|rel\b|\Z))
    |0'\\?.|(?P<quote>['"])(?:\\x[0-9a-fA-F]+\\?|\\.|(?P=quote){2}|(?!(?P=quote))[^\\\n])*+(?P=quote)
    |\w+|:-|\S""",
    re.DOTALL | re.VERBOSE,
)
_BEFORE_A_NAME = (["concept", "("], ["title", "("])
_CONNECTIVES = ("if", "and", "or", "not")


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

    def is_about(self, predicate: str, name: str) -> bool:
        words = self.words
        return len(words) > 3 and words[:2] == [predicate, "("] and _unquoted(words[2]) == name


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
    """A rule file without a concept's clauses, their comments and its title, for both colours."""
    edits = []
    for statement in _statements(text):
        if statement.is_about("concept", _stem(id_)) or statement.is_about("title", _stem(id_)):
            start, end = statement.span
            before = text[:start].split("\n")
            while len(before) > 1 and not before[-1].strip() and before[-2].lstrip().startswith("%"):
                del before[-2]
            edits.append((len("\n".join(before)), end + text.startswith("\n", end), ""))
    rest = _edited(text, edits)
    return rest.rstrip("\n") + "\n" * bool(rest.strip()) if edits else text


def with_concept_renamed(text: str, id_: str, title: str, *, taken: Collection[str] = ()) -> str:
    """A rule file in which a concept has a new title, and the name that ``concept_name`` makes of it.

    Clauses and rules that use the concept follow. Raises as ``concept_name`` does.
    """
    old, new = _stem(id_), readable_atom(concept_name(title, taken=taken))
    titled = f"title({new}{'' if old == id_ else '(_)'}, {readable_atom(' '.join(title.split()))})."
    edits, last_clause_end, has_title = [], None, False
    for statement in _statements(text):
        if statement.is_about("title", old):
            edits.append((*statement.span, "" if has_title else titled))
            has_title = True
            continue
        if statement.is_about("concept", old):
            last_clause_end = statement.span[1]
        words = statement.words
        for place, token in enumerate(statement.tokens[1:], 1):
            is_name = words[max(place - 2, 0) : place] in _BEFORE_A_NAME or words[place - 1] in _CONNECTIVES
            if is_name and _unquoted(token[0]) == old:
                edits.append((*token.span(), new))
    if last_clause_end is not None and not has_title:
        edits.append((last_clause_end, last_clause_end, f"\n{titled}"))
    return _edited(text, edits)
