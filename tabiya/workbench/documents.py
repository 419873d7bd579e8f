"""A file that the workbench edits, and that another editor may have open too."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tabiya.ccas.relevance import list_text
from tabiya.errors import InputError
from tabiya.files import updating, write_text
from tabiya.workbench.store import Store

BUILT_IN_LISTS = ("paper", "general", "strategy", "tactics")
# Comments, and then nothing or the beginning of a fact, a clause or a rule.
_PROLOG = re.compile(r"(?:\s|%[^\n]*|/\*.*?\*/)*+(?:\Z|:-|if\s|(?:\w+|'[^'\n]*')\s*(?:\(|::|:-))", re.DOTALL)


class ConflictError(Exception):
    """What was asked would replace something, so the expert must decide. ``details`` go to the page."""

    def __init__(self, message: str, details: dict[str, str]) -> None:
        super().__init__(message)
        self.details = details


@dataclass(frozen=True)
class Document:
    path: Path | None  # with none, the text can only be downloaded
    starter: str = ""  # the text while there is no file
    built_in: str = ""  # the name of the lists that the starter holds

    @classmethod
    def of_lists(cls, name: str) -> "Document":
        """A list file, which starts empty if it is new; or built-in lists."""
        if name in BUILT_IN_LISTS and not Path(name).is_file():
            return cls(None, list_text(name), name)
        return cls.of_file(Path(name).absolute())

    @classmethod
    def of_file(cls, path: Path) -> "Document":
        """Raises ``InputError`` if it cannot be read, or holds something else, such as games."""
        text = (document := cls(path)).read()[0]
        if path.suffix.lower() != ".pl" and not _PROLOG.match(text):
            raise InputError("is not a list file or a rule file. Give one, or a new name.", path=path)
        return document

    @property
    def name(self) -> str:
        """What messages and downloads call it."""
        return self.path.name if self.path else "lists.pl"

    @cached_property
    def store(self) -> Store:
        """The work that belongs to it, by whatever path or link the file was named."""
        return Store(str(self.path.resolve()) if self.path else self.built_in or self.starter)

    def read(self) -> tuple[str, str]:
        """The text, and a stamp that changes whenever the file does. Without a file the stamp is empty."""
        if self.path is None or not self.path.exists():
            return self.starter, ""
        text = list_text(self.path.absolute())
        return text, hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()

    def save(self, text: str, stamp: str) -> str:
        """Write the text, if the file still has this stamp. Returns the new one."""
        if self.path is None:
            raise InputError(
                "the workbench was started without a list file to save to, so download the text instead."
            )
        found, found_stamp = self.read()
        if found_stamp and found == text:
            return found_stamp
        with updating(self.path):
            found, found_stamp = self.read()
            if stamp and not found_stamp:
                message = (
                    f"{self.name} is no longer in its folder: it was moved or deleted. Nothing was saved."
                )
                raise ConflictError(message, {"conflict": "missing", "stamp": ""})
            if found_stamp != stamp:
                message = f"{self.name} was changed in another editor, so it was not overwritten."
                raise ConflictError(message, {"conflict": "changed", "stamp": found_stamp, "text": found})
            old = self.path.read_bytes() if found_stamp else b""
            if old.decode("utf-8", "ignore").encode() != old:  # its code page was a guess
                copy = self.store.keep_copy(self.path)
                self.store.notices.append(f"{self.name} is saved as UTF-8. It is kept as it was in {copy}.")
            line_end = "\r\n" if b"\r\n" in old else "\n"
            write_text(self.path, line_end.join(text.replace("\r\n", "\n").split("\n")))
            return self.read()[1]
