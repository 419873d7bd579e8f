"""A file that the workbench edits, and that another editor may have open too."""

import hashlib
import threading
from dataclasses import dataclass, field
from pathlib import Path

import tabiya


class ConflictError(Exception):
    """The file is no longer what the page last read."""


@dataclass(frozen=True)
class Document:
    path: Path | None  # with none, the text can only be downloaded
    starter: str = ""  # the text while there is no file
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    @classmethod
    def of_lists(cls, name: str) -> "Document":
        """A list file, which need not exist yet, or built-in lists."""
        if name in ("paper", "general") and not Path(name).is_file():
            return cls(None, tabiya.list_text(name))
        document = cls(Path(name).absolute(), tabiya.list_text("paper"))
        document.read()  # a file that cannot be read is told of now, in the terminal
        return document

    def read(self) -> tuple[str, str]:
        """The text, and a stamp that changes whenever the file does."""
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
        with self._lock:
            if self.read()[1] != stamp:
                raise ConflictError(
                    f"{self.path.name} was changed in another editor, so it was not overwritten."
                )
            tabiya.write_text(self.path, text)
            return self.read()[1]
