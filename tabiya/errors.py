"""The errors that a user can put right. Each reads as a whole message, without a traceback.

A message names an argument in backticks, as `min_support` or `keep="compact"`. The command line rewrites
those as its flags.
"""

import difflib
import importlib
import os
from collections.abc import Iterable
from types import ModuleType


class TabiyaError(Exception):
    """Base of every error that Tabiya raises on purpose."""


class InputError(TabiyaError, ValueError):
    """A file or value cannot be used. Prints as ``path:line:column: cause``, then the marked line.

    ``cause`` is the message without its place. ``path``, ``line`` and ``column`` (from 1) are None
    where they do not apply. ``excerpt`` is the line's text, of which ``width`` characters are marked.
    """

    def __init__(
        self,
        cause: str,
        *,
        path: str | os.PathLike[str] | None = None,
        line: int | None = None,
        column: int | None = None,
        excerpt: str | None = None,
        width: int = 1,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = None if path is None else os.fspath(path)
        self.line = line
        self.column = column
        self.excerpt = excerpt
        self.width = width

    def __str__(self) -> str:
        parts = (self.path, self.line, self.column if self.line else None)
        place = ":".join(str(part) for part in parts if part is not None)
        message = f"{place}: {self.cause}" if place else self.cause
        if self.excerpt is None or self.column is None:
            return message
        start = max(0, self.column - 60)
        shown = self.excerpt[start : start + 100].replace("\t", " ")
        return f"{message}\n  {shown}\n  {' ' * (self.column - 1 - start)}{'^' * min(self.width, 40)}"


class LimitError(InputError):
    """The input is past one of the limits in ``docs/formats.md``."""


class EmptySelectionError(InputError):
    """No game or position is left. The message names the filter that emptied the selection."""


class MissingDependencyError(TabiyaError):
    """An optional package or program is needed. The message says what to install."""


class TabiyaWarning(UserWarning):
    """Something was skipped or assumed, and the work went on."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """`` Did you mean 'x'?`` for the choice nearest to ``word``, or nothing if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower()[:80], by_lower, n=1, cutoff=0.5)
    return f" Did you mean '{by_lower[near[0]]}'?" if near else ""


def clipped(text: str, length: int = 40) -> str:
    """A user's text, cut short and without control characters, fit to quote in a message."""
    shown = "".join(letter if letter.isprintable() else "?" for letter in text[:length])
    return shown + ("…" if len(text) > length else "")


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional package, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"{purpose} needs the package '{module}'. In Tabiya's folder, run: pip install \".[{extra}]\""
        ) from error
