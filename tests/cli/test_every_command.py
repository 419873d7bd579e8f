"""What must hold for every command and option. They are found in the click tree, so none is listed here."""

import os
from itertools import cycle, product
from pathlib import Path

import click
import pytest
from support import commands_under

from tabiya.cli import main
from tabiya.cli.options import Output, OutputFolder, UpdatedFile, takes_numbers
from tabiya.files import write_text

ABSURD_NUMBERS = ("nan", "-inf", "1e-999999999", "0e99999999999999999999", "12345678901234567890")
GAME = '[White "A"]\n\n1. e4 e5 *\n'


every_command = pytest.mark.parametrize(
    ("words", "command"),
    [pytest.param(words, command, id=" ".join(words)) for words, command in commands_under(main)],
)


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

    def run(words, command, values, writes, status=1, text="new"):
        monkeypatch.setattr(command, "callback", lambda **given: write_text(writes, text))
        return cli(*command_line(words, command, values), status=status).stderr

    return run


def outputs_of(command):
    return [p for p in command.params if isinstance(p.type, Output) and not isinstance(p.type, UpdatedFile)]


@every_command
def test_no_output_replaces_an_input_even_by_force(words, command, run):
    for number, output in enumerate(outputs_of(command)):
        name, link = (Path(file_name(output, f"{stem}{number}")) for stem in ("mine", "link"))
        run(words, command, {output: name}, name, status=0)  # so it is the command's own
        os.link(name, link)
        spellings = [(name, name.absolute()), (name, link), (f"{name}:a name", name)]
        sources = inputs_of(command)
        cases = [*product(sources[:1], spellings), *zip(sources[1:], cycle(spellings))]
        for source, (value, spelling) in cases:
            line = {source: value, output: spelling}
            assert "is an input" in run((*words, "--force"), command, line, spelling, text="newer")
        assert name.read_text() == "new"


@every_command
def test_no_fixed_name_in_an_output_folder_replaces_an_input(words, command, run):
    fixed = Path("out/fixed")
    for output in (p for p in command.params if isinstance(p.type, OutputFolder)):
        run(words, command, {output: "out"}, fixed, status=0)
        for source in inputs_of(command):
            line = {source: fixed, output: "out"}
            assert "is an input" in run((*words, "--force"), command, line, fixed, text="newer")
        assert fixed.read_text() == "new"


@every_command
def test_a_file_that_is_not_the_commands_own_takes_force(words, command, run):
    for number, output in enumerate(outputs_of(command)):
        name = Path(file_name(output, f"theirs{number}"))
        name.write_text(GAME)
        assert "--force" in run(words, command, {output: name}, name)
        assert name.read_text() == GAME
        run((*words, "--force"), command, {output: name}, name, status=0)
        run(words, command, {output: name}, name, status=0, text="newer")
        assert name.read_text() == "newer"
        name.write_text("edited")
        assert "has been changed" in run(words, command, {output: name}, name)


@every_command
def test_no_output_replaces_a_file_in_a_folder_of_games(words, command, run):
    write_text("games/a.pgn", GAME)
    for source in (p for p in inputs_of(command) if "GAMES" in (p.human_readable_name, p.metavar)):
        for output in command.params:
            if isinstance(output.type, OutputFolder) or ".pgn" in getattr(output.type, "suffixes", ()):
                values = {source: "games", output: "games" if is_folder(output) else "games/a.pgn"}
                assert "is an input" in run((*words, "--force"), command, values, "games/a.pgn")
    assert Path("games/a.pgn").read_text() == GAME


@every_command
def test_every_absurd_number_gets_a_message(words, command, run):
    for option, number in zip(filter(takes_numbers, command.params), cycle(ABSURD_NUMBERS)):
        message = run(words, command, {option: number}, "ran", status=2)
        assert option.opts[-1] in message and "not a usable number" in message
    assert not Path("ran").exists()


@pytest.mark.parametrize("flag", ["--top", "--fdr", "--min-support", "--move"])
@pytest.mark.parametrize("number", ABSURD_NUMBERS)
def test_whole_numbers_fractions_and_ranges_refuse_each_absurd_number(cli, flag, number):
    assert "not a usable number" in cli("mine", "games.pgn", flag, number, status=2).stderr


@every_command
def test_every_option_with_a_number_for_its_default_is_known_to_take_numbers(words, command):
    for option in command.params:
        if str(option.default).replace(".", "").isdigit():
            assert takes_numbers(option), option.opts
