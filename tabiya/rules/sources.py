"""The text of a rule file, and places in it."""

import re
from dataclasses import dataclass
from functools import cache

from tabiya.decoding import read_text
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.rules.engine import PROLOG_FILES

MAX_RULE_BYTES = 1 << 20
LIBRARY = "library"
LIBRARY_FILES = ("library.pl", "formations.pl", "tactics.pl")


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    kind: str = "user"  # or "library", "mined", "goal"

    @classmethod
    def read(cls, path: PathLike) -> "Source":
        return cls(str(path), read_text(path, limit=MAX_RULE_BYTES).rstrip("\x1a"))

    def line_of(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def fault(self, cause: str, start: int, end: int | None = None, word: str = "") -> InputError:
        """An error at the first ``word`` of the clause from ``start`` to ``end``, or else at its start."""
        code = re.sub(r"%[^\n]*", lambda comment: " " * len(comment[0]), self.text[start:end])
        neck = max(code.find(":-"), 0)
        seek = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
        found = word and (seek.search(code, neck) or seek.search(code))
        at = min(start + (found.start() if found else 0), len(self.text.rstrip()))
        line_start = self.text.rfind("\n", 0, at) + 1
        return InputError(
            cause,
            path=self.name,
            line=self.line_of(at),
            column=at - line_start + 1,
            excerpt=self.text[line_start:].split("\n", 1)[0],
            width=len(word) if found else 1,
        )

    def comment_above(self, offset: int) -> str:
        lines, note = self.text[max(0, offset - 2000) : offset].split("\n")[:-1], list[str]()
        while lines and lines[-1].lstrip().startswith("%"):
            note.insert(0, lines.pop().strip().lstrip("%").strip())
        return " ".join(note)


@cache
def library_source() -> Source:
    texts = ((PROLOG_FILES / name).read_text(encoding="utf-8") for name in LIBRARY_FILES)
    return Source(LIBRARY, "\n".join(texts), "library")
