"""The help of the program and of every command."""

import re

import click
import pytest
from support import commands_under, run_python

from tabiya.cli import SECTIONS, main
from tabiya.cli.help import COMMAND_HEADINGS, HEADINGS, RARE, long_flag

COMMANDS = dict(commands_under(main))
MOST_UNDER_A_HEADING = 13


def flags_of(command):
    return [long_flag(option) for option in command.params if isinstance(option, click.Option)]


def sections(text):
    """The text under each heading of a command's help."""
    parts = re.split(r"^([A-Z][\w ]+):\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def described(text):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)


def test_the_overview_sums_up_each_command_as_its_own_help_does():
    listed = {name: summary for section in SECTIONS.values() for name, _, summary in section}
    assert listed == {command.name: command.get_short_help_str(70) for command in main.commands.values()}


def test_help_imports_nothing_heavy():
    result = run_python("-X", "importtime", "-m", "tabiya", "--help")
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "reconstruct" in result.stdout and "click" in imported
    assert not imported & {"numpy", "chess", "pyarrow", "numba", "torch"}


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_help_names_every_option_under_a_short_heading_and_help_all_describes_it(cli, words):
    flags, text = flags_of(COMMANDS[words]), cli(*words, "--help").stdout
    assert "\x1b" not in text and set(flags) <= set(re.findall(r"--[\w-]+", text))
    for heading, section in sections(text).items():
        assert len(described(section)) <= MOST_UNDER_A_HEADING, f"split {heading} in tabiya/cli/help.py"
    whole = cli(*words, "--help-all").stdout if "--help-all" in flags else text
    assert sorted(described("".join(sections(whole).values()))) == sorted([*flags, "--help"])


def test_the_headings_name_only_flags_that_exist():
    for prefix, headings in {"": HEADINGS | {"rare": RARE}, **COMMAND_HEADINGS}.items():
        commands = [command for words, command in COMMANDS.items() if " ".join(words).startswith(prefix)]
        known = {flag for command in commands for flag in flags_of(command)}
        assert set(" ".join(headings.values()).split()) - known <= {"--help"}, prefix


def test_the_help_of_mine_is_short_and_begins_with_what_to_mine(cli):
    text = cli("mine", "--help").stdout
    assert len(text.splitlines()) <= 80
    assert "--min-support" in described(sections(text)["What to mine"])
    assert "--eco" in described(sections(text)["Games"]) and "--encoding" not in described(text)
