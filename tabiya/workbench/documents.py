"""A file that the workbench edits, and that another editor may have open too."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tabiya
from tabiya.workbench.store import Store

BUILT_IN_LISTS = ("paper", "general", "strategy", "tactics")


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
            return cls(None, tabiya.list_text(name), name)
        document = cls(Path(name).absolute())
        document.read()  # a file that cannot be read is told of now, in the terminal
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
        text = tabiya.list_text(self.path.absolute())
        return text, hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()

    def save(self, text: str, stamp: str) -> str:
        """Write the text, if the file still has this stamp. Returns the new one."""
        if self.path is None:
            raise tabiya.InputError(
                "the workbench was started without a list file to save to, so download the text instead."
            )
        with tabiya.updating(self.path):
            found, found_stamp = self.read()
            if found_stamp and found == text:
                return found_stamp
            if stamp and not found_stamp:
                message = (
                    f"{self.name} is no longer in its folder: it was moved or deleted. Nothing was saved."
                )
                raise ConflictError(message, {"conflict": "missing", "stamp": ""})
            if found_stamp != stamp:
                message = f"{self.name} was changed in another editor, so it was not overwritten."
                raise ConflictError(message, {"conflict": "changed", "stamp": found_stamp, "text": found})
            line_end = "\r\n" if found_stamp and b"\r\n" in self.path.read_bytes() else "\n"
            tabiya.write_text(self.path, line_end.join(text.replace("\r\n", "\n").split("\n")))
            return self.read()[1]
