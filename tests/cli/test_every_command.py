"""What must hold for every command and option. They are found in the click tree, so none is listed here."""

import os
from pathlib import Path

import click
import pytest

from tabiya.cli import main
from tabiya.cli.guard import STORES
from tabiya.cli.numbers import takes_numbers
from tabiya.cli.outputs import Output, OutputFolder
from tabiya.files import write_text

GAME = '[White "A"]\n\n1. e4 e5 *\n'


def commands_under(group, words=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands_under(command, (*words, name))
        else:
            yield pytest.param((*words, name), command, id=" ".join((*words, name)))


every_command = pytest.mark.parametrize(("words", "command"), list(commands_under(main)))


def is_folder(parameter):
    is_output = isinstance(parameter.type, OutputFolder) or "--output" in parameter.opts
    return is_output and not isinstance(parameter.type, Output)


def file_name(parameter, stem):
    suffixes = getattr(parameter.type, "suffixes", ())
    return stem + (suffixes[0] if suffixes else "")


def inputs_of(command):
    """The parameters that take any text, and so may name a file."""
    return [
        parameter
        for parameter in command.params
        if isinstance(parameter.type, click.types.StringParamType | click.Path)
        and not (is_folder(parameter) or takes_numbers(parameter) or parameter.callback)
    ]


def command_line(words, command, values):
    """A command line with these values, and with something for each parameter that is required."""
    line = list(words)
    for parameter in command.params:
        is_argument = isinstance(parameter, click.Argument)
        if parameter in values:
            value = values[parameter]
        elif not (parameter.required or is_argument):
            continue
        elif isinstance(parameter.type, click.Choice):
            value = parameter.type.choices[0]
        else:
            value = "1" if takes_numbers(parameter) else file_name(parameter, f"some-{parameter.name}")
        line += [] if is_argument else [parameter.opts[0]]
        line += [value] * max(parameter.nargs, 1)
    return line


@pytest.fixture
def run(cli, monkeypatch):
    """Runs a command whose own work is replaced by writing one file."""

    def run(words, command, values, writes, status=1):
        monkeypatch.setattr(command, "callback", lambda **given: write_text(writes, "new"))
        return cli(*command_line(words, command, values), status=status).stderr

    return run


@every_command
def test_no_output_replaces_an_input(words, command, run):
    for number, output in enumerate(p for p in command.params if isinstance(p.type, Output)):
        name, link = (Path(file_name(output, f"{stem}{number}")) for stem in ("mine", "link"))
        name.write_text("old")
        os.link(name, link)
        for source in inputs_of(command):
            for spelling in (name.absolute(), link):
                assert "is an input" in run(words, command, {source: name, output: spelling}, spelling)
        assert name.read_text() == "old"
        run(words, command, {output: name}, name, status=0)
        assert name.read_text() == "new"


@every_command
def test_no_fixed_name_in_an_output_folder_replaces_an_input(words, command, run):
    fixed = Path("out/fixed")
    write_text(fixed, "old")
    stores = STORES.get(command.name, {})
    for output in filter(is_folder, command.params):
        for source in inputs_of(command):
            if source.human_readable_name not in stores:
                assert "is an input" in run(words, command, {source: fixed, output: "out"}, fixed)
        assert fixed.read_text() == "old"
        run(words, command, {output: "out"}, fixed, status=0)
        assert fixed.read_text() == "new"


@every_command
def test_no_output_replaces_games_with_something_else(words, command, run):
    for output in (p for p in command.params if isinstance(p.type, Output)):
        name = Path(file_name(output, "theirs"))
        name.write_text(GAME)
        if name.suffix != ".pgn":
            assert "holds games" in run(words, command, {output: name}, name)
            assert name.read_text() == GAME


@every_command
def test_no_output_replaces_a_file_in_a_folder_of_games(words, command, run):
    write_text("games/a.pgn", GAME)
    for source in (p for p in inputs_of(command) if "GAMES" in (p.human_readable_name, p.metavar)):
        for output in command.params:
            if is_folder(output) or ".pgn" in getattr(output.type, "suffixes", ()):
                values = {source: "games", output: "games" if is_folder(output) else "games/a.pgn"}
                assert "is an input" in run(words, command, values, "games/a.pgn")
    assert Path("games/a.pgn").read_text() == GAME


@every_command
def test_every_absurd_number_gets_a_message(words, command, run):
    for option in filter(takes_numbers, command.params):
        for number in ("nan", "-inf", "1e-999999999", "0e99999999999999999999", "12345678901234567890"):
            message = run(words, command, {option: number}, "ran", status=2)
            assert option.opts[-1] in message and "not a usable number" in message
    assert not Path("ran").exists()


@every_command
def test_every_option_with_a_number_for_its_default_is_known_to_take_numbers(words, command):
    for option in command.params:
        if str(option.default).replace(".", "").isdigit():
            assert takes_numbers(option), option.opts
