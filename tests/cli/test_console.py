import os

import click
import pytest
from support import run_python

from tabiya.cli import main
from tabiya.cli.console import in_flags
from tabiya.datasets.sample import SAMPLE_PATH


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("`min_support` must be small.", "--min-support must be small."),
        ('`keep="compact"` needs `max_length=3`.', "--keep compact needs --max-length 3."),
        ("Pass `strict=True`.", "Pass --strict."),
        (
            "`list_file` is its argument, `lists` its spelling.",
            "--from is its argument, --lists its spelling.",
        ),
        ("`dedupe` is another command's.", "--dedupe is another command's."),
        ("`no_such_thing` and `[wK=g1]` stay.", "`no_such_thing` and `[wK=g1]` stay."),
    ],
)
def test_arguments_are_shown_as_flags(message, shown):
    flags = [["--min-support"], ["--keep"], ["--max-length"], ["--strict"], ["--from", "list_file"]]
    command = click.Command("this", params=[click.Option(names) for names in flags])
    other = click.Command(
        "other", params=[click.Option(["--dedupe"]), click.Option(["--lists", "list_file"])]
    )
    with click.Context(command, click.Context(click.Group(commands=[command, other]))):
        assert in_flags(message) == shown


def test_outside_a_command_arguments_keep_their_names():
    assert in_flags("`min_support` must be small.") == "`min_support` must be small."
    with click.Context(main):
        assert in_flags("`min_support` must be small.") == "--min-support must be small."


def test_a_windows_code_page_does_not_stop_a_command(tmp_path):
    path = tmp_path / "Иванов"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run_python("-m", "tabiya", "import", SAMPLE_PATH, "--limit", 3, "-o", path, env=environment)
    assert done.stdout == f"Imported 3 games, skipped 0. {tmp_path / '??????'} holds 3.\n"
