"""How long work tells of its progress and of what it skipped, without the library printing.

By default progress is silent and a notice is a ``TabiyaWarning``. The command line installs a reporter
that draws both on stderr.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tabiya.errors import TabiyaWarning

Advance = Callable[[float], None]


class Reporter:
    """Receives progress and notices. Subclass it, and install it with ``reporting``."""

    @contextmanager
    def task(self, description: str, total: float | None, unit: str) -> Iterator[Advance]:
        """Span one piece of work, and yield the function that is called with each amount done.

        ``total`` is None where the size is not known. Tasks may nest. This one shows nothing.
        """
        yield lambda amount: None

    def notice(self, message: str) -> None:
        """Take a message on what was skipped or assumed. This one issues a ``TabiyaWarning``."""
        warnings.warn(message, TabiyaWarning, stacklevel=4)


_SILENT = Reporter()
_reporter: ContextVar[Reporter] = ContextVar("reporter", default=_SILENT)


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send progress and notices to ``reporter`` inside the block. Other threads are not affected."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


@contextmanager
def task(description: str, total: float | None = None, unit: str = "") -> Iterator[Advance]:
    """A piece of long work. Call the yielded function with each amount done."""
    with _reporter.get().task(description, total, unit) as advance:
        yield advance


def notice(message: str) -> None:
    """Tell the user something that does not stop the work."""
    _reporter.get().notice(message)


class _Muted(Reporter):
    def __init__(self, inner: Reporter) -> None:
        self.task = inner.task  # type: ignore[method-assign]

    def notice(self, message: str) -> None:
        pass


@contextmanager
def muted() -> Iterator[None]:
    """Keep progress but drop notices: for a second pass over input that has been reported on."""
    with reporting(_Muted(_reporter.get())):
        yield


class _WithoutTasks(Reporter):
    def __init__(self, inner: Reporter) -> None:
        self.notice = inner.notice  # type: ignore[method-assign]


@contextmanager
def without_tasks() -> Iterator[None]:
    """Keep notices but drop progress: for the short steps of a task that shows its own."""
    with reporting(_WithoutTasks(_reporter.get())):
        yield
