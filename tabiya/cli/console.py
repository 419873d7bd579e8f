"""All that commands print: results on stdout, progress and notices on stderr."""

import errno
import json
import math
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from tabiya.progress import Advance, Reporter

if TYPE_CHECKING:
    import pandas as pd
    from rich.progress import Progress


LOG_SECONDS = 10  # between lines of progress when stderr is a file

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ARGUMENT = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")


def printable(text: str) -> str:
    """Text without the control characters that would let a file's contents steer the terminal."""
    return _CONTROL.sub("?", text)


def in_flags(message: str) -> str:
    """A library's message, with each `argument` or `argument="value"` written as this command's flag."""
    context = click.get_current_context(silent=True)
    if context is None or "`" not in message:
        return message
    flags = _flags_of(context.find_root().command, context) | _flags_of(context.command, context)

    def flag(found: re.Match[str]) -> str:
        name, value = found[1], (found[2] or "True").strip("\"'")
        if f"{name}={value}" in flags:
            return flags[f"{name}={value}"]
        if name not in flags:
            return found[0]
        return flags[name] if value == "True" else f"{flags[name]} {value}"

    return _ARGUMENT.sub(flag, message)


def _flags_of(command: click.Command, context: click.Context) -> dict[str, str]:
    """Long flags, by the argument that each is spelt like, or else by the one that it sets."""
    by_parameter, by_spelling = {}, {}
    for option in command.params:
        for flag in option.opts:
            if flag.startswith("--"):
                by_parameter[str(option.name)] = by_spelling[flag[2:].replace("-", "_")] = flag
        for flag in option.secondary_opts:
            by_parameter[f"{option.name}=False"] = flag
    children = (
        [command.get_command(context, name) for name in command.commands]
        if isinstance(command, click.Group)
        else []
    )
    for child in filter(None, children):
        for name, flag in _flags_of(child, context).items():
            if flag[2:].replace("-", "_") == name:
                by_spelling[name] = flag
            else:
                by_parameter.setdefault(name, flag)
    return by_parameter | by_spelling


def _echo(text: str, *, err: bool = False, nl: bool = True) -> None:
    """Print. If the reader has gone, as after ``| head -1``, the command goes on and writes its files."""
    try:
        click.echo(text, err=err, nl=nl)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows tells of a closed pipe with EINVAL
            raise
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())


def say(text: str = "") -> None:
    """Print a result, on stdout."""
    _echo(printable(text))


def remark(text: str = "") -> None:
    """Print what is not a result, on stderr."""
    _echo(printable(text), err=True)


def emit(data: Mapping[str, Any]) -> None:
    """One JSON object on one line. A number that is not finite becomes null."""
    try:
        _echo(json.dumps(data, allow_nan=False, default=_plain))
    except ValueError:
        _echo(json.dumps(json.loads(json.dumps(data, default=_plain), parse_constant=lambda _: None)))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def records(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    return json.loads(frame.to_json(orient="records"))


def percent(share: float | None, digits: int = 1) -> str:
    return "-" if share is None or math.isnan(share) else f"{share:.{digits}%}"


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A header that starts with ``>`` aligns its column to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        right = header.startswith(">")
        drawn.add_column(
            Text(header.lstrip(">")), justify="right" if right else "left", no_wrap=right, overflow="fold"
        )
    for row in rows:
        drawn.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 400)
    with console.capture() as captured:
        console.print(drawn)
    _echo(re.sub(r" +\n", "\n", captured.get()), nl=False)


def wrote(*paths: object) -> None:
    if named := [str(path) for path in paths if path]:
        remark(f"Wrote {', '.join(named)}.")


class TerminalReporter(Reporter):
    """Bars on a terminal; elsewhere a line now and then."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    def notice(self, message: str) -> None:
        message = in_flags(message)
        if self._bars is None:
            remark(message)
        else:
            self._bars.console.print(
                printable(message), markup=False, highlight=False, emoji=False, soft_wrap=True
            )

    @contextmanager
    def task(self, description: str, total: float | None, unit: str) -> Iterator[Advance]:
        if not sys.stderr.isatty():
            yield _logger(description, total, unit)
            return
        from rich.console import Console
        from rich.progress import Progress

        outermost = self._bars is None
        if self._bars is None:
            self._bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bars.start()
        bars = self._bars
        bar = bars.add_task(description, total=total)
        try:
            yield lambda amount: bars.advance(bar, amount)
        finally:
            bars.remove_task(bar)
            if outermost:
                bars.stop()
                self._bars = None


def _logger(description: str, total: float | None, unit: str) -> Advance:
    done, last = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last
        done += amount
        if time.monotonic() - last >= LOG_SECONDS:
            last = time.monotonic()
            amount_done = f"{done / total:.0%}" if total else f"{done:,.0f} {unit}"
            remark(f"{description}: {amount_done}")

    return advance
