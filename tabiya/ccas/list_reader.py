"""Reading plain ``rel/2`` facts without Prolog, and saying exactly where and how a file is wrong."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest

from tabiya.ccas.relations.attributes import subject_named
from tabiya.ccas.selectors import parse_attribute, parse_key
from tabiya.errors import InputError, LimitError, clipped

MAX_LIST_BYTES = 1 << 20
MAX_LISTS = 1_000
MAX_LIST_LENGTH = 64
MAX_REPORTED = 50

_TOKEN = re.compile(
    r"""(?P<comment>%[^\n]*|/\*.*?(?:\*/|\Z))|(?P<word>\w+(?:\.(?!rel\b)[A-Za-z_]+)?|['‘"“][^'’"”\n]{0,80}['’"”])|(?P<mark>:-|[^\s\x1a])""",
    re.DOTALL,
)
_QUOTES = "'‘’\"“”"
_FORM = "A list is written as rel(bK,[bkR,bkB])."


@dataclass
class ListFile:
    """What a list file holds. With errors, ``facts`` has only the lists that were right."""

    facts: list[tuple[str, tuple[str, ...], str]] = field(default_factory=list)  # key, attributes, note
    spans: list[tuple[int, int]] = field(default_factory=list)  # where each fact stands in the text
    errors: list[InputError] = field(default_factory=list)
    warnings: list[InputError] = field(default_factory=list)
    has_clauses: bool = False  # so only Prolog can tell which lists it defines


def parse_lists(text: str, path: str) -> ListFile:
    return _ListReader(text, path).read()


def comments_in(text: str) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(text) if token["comment"]]


def rewritten(fact: str, key: str, attributes: Sequence[str]) -> str:
    """The text of a right fact, with other members. Its comments, spacing and line breaks stay in place."""
    tokens = [token for token in _TOKEN.finditer(fact) if token["comment"] is None]
    key_token, members, commas, closing = tokens[2], tokens[5:-3:2], tokens[6:-3:2], tokens[-3]
    separator = ", " if commas and fact[commas[0].end()] == " " and "\n" not in fact else ","
    waiting, edits = list(attributes), [(*key_token.span(), key)]
    last_end = None  # of the last member that stays, if no comma follows it
    for member, comma in zip_longest(members, commas):
        name = parse_attribute(member[0].strip(_QUOTES))
        stays = name in waiting
        if stays:
            *earlier, _ = waiting[: waiting.index(name) + 1]
            del waiting[: len(earlier) + 1]
            edits.append((member.start(), member.end(), separator.join([*earlier, name])))
            last_end = None if comma else member.end()
        else:
            edits.append((member.start(), member.end(), ""))
        if comma and not (stays and waiting):
            spaces = re.match(r" +(?=\w)", fact[comma.end() :])
            edits.append((comma.start(), comma.end() + (spaces.end() if spaces else 0), ""))
    if waiting:
        if last_end is not None:
            edits.append((last_end, last_end, separator))
        edits.append((closing.start(), closing.start(), separator.join(waiting)))
    for start, end, text in reversed(edits):
        fact = fact[:start] + text + fact[end:]
    return fact


class _ListReader:
    def __init__(self, text: str, path: str) -> None:
        self.text, self.path, self.file = text, path, ListFile()
        self.tokens: list[re.Match[str]] = []
        self.at = 0

    def read(self) -> ListFile:
        for token in _TOKEN.finditer(self.text):
            if token["comment"] is None:
                self.tokens.append(token)
            elif token[0].startswith("/*") and not token[0].endswith("*/"):
                self.file.errors.append(
                    self._fault("this comment is never closed. Add */.", token.start(), 2)
                )
        if neck := next((token for token in self.tokens if token[0] in (":-", "then")), None):
            self.file.has_clauses = True
            cause = "this is a clause, which needs Prolog. Read this file with tabiya.read_lists."
            self._facts_among_clauses()
            self.file.errors = [self._fault(cause, neck.start(), 2)]
            return self.file
        while self.at < len(self.tokens) and len(self.file.errors) < MAX_REPORTED:
            start = self.at
            try:
                self._fact()
            except InputError as error:
                self.file.errors.append(error)
                self.at = max(self.at, start + 1)
                while (
                    self.at < len(self.tokens)
                    and self._peek() != "rel"
                    and self.tokens[self.at - 1][0] != "."
                ):
                    self.at += 1
            if len(self.file.facts) > MAX_LISTS:
                raise LimitError(f"is over the limit of {MAX_LISTS:,} lists.", path=self.path)
        if not self.file.facts and not self.file.errors:
            self.file.errors.append(InputError(f"holds no list. {_FORM}", path=self.path))
        return self.file

    def _facts_among_clauses(self) -> None:
        """The plain facts, for an editor to change. Whether the rest is right is for Prolog to say."""
        for index, token in enumerate(self.tokens):
            if (
                token[0] == "rel"
                and (not index or self.tokens[index - 1][0] == ".")
                and len(self.file.facts) < MAX_LISTS
            ):
                self.at, self.file.errors = index, []
                with suppress(InputError):
                    self._fact()

    def _fault(self, cause: str, start: int, width: int = 1) -> InputError:
        line_start = self.text.rfind("\n", 0, start) + 1
        excerpt = self.text[line_start:].split("\n", 1)[0]
        line, column = self.text.count("\n", 0, start) + 1, start - line_start + 1
        return InputError(cause, path=self.path, line=line, column=column, excerpt=excerpt, width=width)

    def _fault_at(self, cause: str, token: re.Match[str]) -> InputError:
        return self._fault(cause, token.start(), len(token[0]))

    def _warn(self, cause: str, token: re.Match[str]) -> None:
        if len(self.file.warnings) < MAX_REPORTED:
            self.file.warnings.append(self._fault_at(cause, token))

    def _peek(self) -> str:
        return self.tokens[self.at][0] if self.at < len(self.tokens) else ""

    def _expect(self, mark: str, what: str) -> None:
        if self._peek() != mark:
            raise self._fault(f"expected {what} here. {_FORM}", self.tokens[self.at - 1].end())
        self.at += 1

    def _word(self) -> re.Match[str]:
        if self.at == len(self.tokens) or self.tokens[self.at]["word"] is None:
            raise self._fault(
                "expected an attribute here, such as bK or wep.", self.tokens[self.at - 1].end()
            )
        self.at += 1
        return self.tokens[self.at - 1]

    def _attribute(self, *, is_key: bool = False) -> str | None:
        token = self._word()
        text = token[0].strip(_QUOTES)
        try:
            return parse_key(text, self._relations_ahead()) if is_key else parse_attribute(text)
        except InputError as error:
            self.file.errors.append(self._fault_at(error.cause, token))
            return None

    def _relations_ahead(self) -> list[str]:
        """The relations in the rest of this fact, right or wrong, with their subjects in printed form."""
        ahead = takewhile(
            lambda token: token[0] != "]", self.tokens[self.at : self.at + 2 * MAX_LIST_LENGTH + 4]
        )
        words = [token[0].strip(_QUOTES).partition(".") for token in ahead]
        return [f"{subject_named(subject)}.{relation}" for subject, stop, relation in words if stop]

    def _fact(self) -> None:
        first, faults = self.tokens[self.at], len(self.file.errors)
        if first[0].lower() != "rel":
            cause = f"expected rel, not '{clipped(first[0])}'. {_FORM} A comment starts with %."
            raise self._fault_at(cause, first)
        self.at += 1
        self._expect("(", "'('")
        key = self._attribute(is_key=True)
        self._expect(",", "a comma")
        self._expect("[", "'['")
        members = [key]
        for count in range(MAX_LIST_LENGTH + 1):
            if self._peek() == "]":
                break
            if count == MAX_LIST_LENGTH or len(self.file.errors) >= MAX_REPORTED:
                raise self._fault_at(
                    f"the list is over the limit of {MAX_LIST_LENGTH} attributes. Split it.", first
                )
            if count:
                self._expect(",", "a comma or ']'")
            name = self._attribute()
            if name is not None and name in members:
                self._warn(f"{name} is in this list already, and counts once.", self.tokens[self.at - 1])
            else:
                members.append(name)
        self.at += 1
        self._expect(")", "')'")
        self._expect(".", "a full stop")
        if len(self.file.errors) == faults:
            key, *others = map(str, members)
            if any(fact[:2] == (key, tuple(others)) for fact in self.file.facts):
                self._warn("this list repeats an earlier one.", first)
            self.file.facts.append((key, tuple(others), self._note(first.start())))
            self.file.spans.append((first.start(), self.tokens[self.at - 1].end()))

    def _note(self, start: int) -> str:
        """The comment lines directly above a fact."""
        lines = self.text[max(0, start - 2000) : start].split("\n")[:-1]
        note: list[str] = []
        while lines and lines[-1].lstrip().startswith("%"):
            note.insert(0, lines.pop().strip().lstrip("%").strip())
        return "\n".join(note)
