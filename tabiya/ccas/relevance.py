"""Relevance lists: an expert's word on which attributes belong together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import overload

from tabiya.ccas.captions import list_title
from tabiya.ccas.list_reader import (
    MAX_LIST_BYTES,
    MAX_LIST_LENGTH,
    ListFile,
    comments_in,
    parse_lists,
    rewritten,
)
from tabiya.ccas.selectors import is_attribute, parse_attribute, parse_key
from tabiya.decoding import read_text
from tabiya.errors import InputError, LimitError
from tabiya.files import PathLike, write_text
from tabiya.progress import notice

BUILT_IN = ("paper", "general", "tactics", "strategy")


@dataclass(frozen=True)
class RelevanceList:
    """A key and the attributes relevant to it, the most important first. Repeats are dropped.

    Every pattern of the list has a selector on the key. The key may also be a subject such as ``wN`` or
    ``move``: then every pattern has one of its relations. Raises ``InputError`` for an unknown name.
    """

    key: str
    attributes: tuple[str, ...]
    note: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        attributes = list(map(parse_attribute, self.attributes))
        key, *others = dict.fromkeys([parse_key(self.key, attributes), *attributes])
        if len(others) > MAX_LIST_LENGTH:
            raise LimitError(
                f"the list of {key} is over the limit of {MAX_LIST_LENGTH} attributes. Split it."
            )
        object.__setattr__(self, "key", key)
        object.__setattr__(self, "attributes", tuple(others))

    def __str__(self) -> str:
        return f"rel({self.key},[{','.join(self.attributes)}])."

    @property
    def members(self) -> tuple[str, ...]:
        """The key, then the attributes."""
        return self.key, *self.attributes

    @property
    def mined_attributes(self) -> tuple[str, ...]:
        """The members that have values."""
        return tuple(filter(is_attribute, self.members))

    @property
    def title(self) -> str:
        """What it is about, in words: "Black's king", or "White's isolated pawns"."""
        return list_title(self.key)

    @property
    def has_relations(self) -> bool:
        """Whether some member is a relation."""
        return any("." in name for name in self.members)


class RelevanceLists(Sequence[RelevanceList]):
    """Lists in the order written. A key may have several."""

    def __init__(self, lists: Iterable[RelevanceList | tuple[str, Sequence[str]]]) -> None:
        self._lists = [
            listed if isinstance(listed, RelevanceList) else RelevanceList(listed[0], tuple(listed[1]))
            for listed in lists
        ]

    @classmethod
    def read(cls, path: PathLike) -> "RelevanceLists":
        """A file of ``rel/2`` facts, or the built-in ``paper``, ``general``, ``tactics`` or ``strategy``."""
        return cls.of_file(parse_lists(list_text(path), str(path)))

    @classmethod
    def parse(cls, text: str) -> "RelevanceLists":
        """The lists in a text of ``rel/2`` facts. Raises ``InputError`` at its first mistake."""
        return cls.of_file(parse_lists(text, "<lists>"))

    @classmethod
    def of_file(cls, file: ListFile) -> "RelevanceLists":
        """The lists of a checked file. Raises its first error, and passes on its warnings."""
        if file.errors:
            raise file.errors[0]
        for warning in file.warnings:
            notice(str(warning))
        return cls(RelevanceList(*fact) for fact in file.facts)

    def __len__(self) -> int:
        return len(self._lists)

    @overload
    def __getitem__(self, index: int) -> RelevanceList: ...
    @overload
    def __getitem__(self, index: slice) -> list[RelevanceList]: ...
    def __getitem__(self, index: int | slice) -> RelevanceList | list[RelevanceList]:
        return self._lists[index]

    def __iter__(self) -> Iterator[RelevanceList]:
        return iter(self._lists)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RelevanceLists) and self._lists == other._lists

    def __repr__(self) -> str:
        return "\n".join(map(str, self))

    def to_prolog(self, heading: str = "") -> str:
        """The lists as a file, each under its note."""
        lists = "".join(f"{_comment(listed.note)}{listed}\n" for listed in self)
        return f"{_comment(heading)}\n{lists}" if heading else lists

    def revising(self, text: str) -> str:
        """A list file with these lists in the places of its own, and the rest after. Every comment stays."""
        file = parse_lists(text, "<lists>")
        if not file.has_clauses:  # lists that clauses compute have no place in the text
            for (start, end), fact, listed in reversed(list(zip(file.spans, file.facts, self, strict=False))):
                if listed != RelevanceList(*fact):
                    revised = rewritten(text[start:end], listed.key, listed.attributes)
                    added = _comment(listed.note.removeprefix(fact[2]).strip())
                    text = f"{text[:start]}{added}{revised}{text[end:]}"
        known = [RelevanceList(*fact) for fact in file.facts]
        later = (
            [listed for listed in self if listed not in known]
            if file.has_clauses
            else self._lists[len(file.spans) :]
        )
        return text.rstrip() + "\n" + ("\n" + RelevanceLists(later).to_prolog() if later else "")

    def save(self, path: PathLike, heading: str = "") -> None:
        """Write ``to_prolog`` to a file."""
        write_text(path, self.to_prolog(heading))


def written_lists(text: str) -> RelevanceLists:
    """The lists that a file holds as plain facts and without a mistake."""
    return RelevanceLists(RelevanceList(*fact) for fact in parse_lists(text, "<lists>").facts)


def with_list(text: str, index: int, replacement: RelevanceList | None) -> str:
    """The text with one of its ``written_lists`` replaced or removed, or with one more.

    Every comment stays where it is. That above a removed list is parted from the next by an empty line.
    """
    file = parse_lists(text, "<lists>")
    if index >= len(file.spans):
        is_under_comment = text.rstrip().rpartition("\n")[2].lstrip().startswith("%")
        gap = "\n\n" if is_under_comment and text.endswith("\n\n") else "\n"
        return (
            f"{text.rstrip()}{gap}{RelevanceLists([replacement]).to_prolog()}".lstrip()
            if replacement
            else text
        )
    start, end = file.spans[index]
    if replacement:
        return text[:start] + rewritten(text[start:end], replacement.key, replacement.attributes) + text[end:]
    inside = "".join(f"{comment}\n" for comment in comments_in(text[start:end]))
    has_comment = inside or file.facts[index][2]
    return text[:start] + inside + (text[end:] if has_comment else text[end:].removeprefix("\n"))


def _comment(text: str) -> str:
    return "".join(f"% {line}".rstrip() + "\n" for line in text.splitlines())


def list_path(path: PathLike) -> Path:
    """The file that ``path`` means: a built-in name stands for its file, unless a file has that name."""
    if path in BUILT_IN and not Path(path).is_file():
        return Path(__file__).with_name("lists") / f"{path}.pl"
    if not Path(path).exists():
        raise InputError(f"no such file. Give a list file, or one of: {', '.join(BUILT_IN)}.", path=path)
    return Path(path)


def list_text(path: PathLike) -> str:
    """The text of a list file, or of a built-in name. Raises ``InputError`` if it cannot be read."""
    return read_text(list_path(path), limit=MAX_LIST_BYTES)
