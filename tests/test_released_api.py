"""Programs written against a release keep working: its names, members, arguments and flags remain."""

import inspect
import json
from pathlib import Path

import pytest
from released_api import arguments_of, classes_by_name, flags_of, members_of

import tabiya
from tabiya.cli import main

RELEASES = sorted(Path(__file__).with_name("released").glob("*/api.json"))
each_release = pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.parent.name)


def broken_calls(released, function):
    """What would stop a call that worked in the release."""
    if released is None:
        return []
    today = arguments_of(function)
    if today is None:
        return ["cannot be called"]
    former = getattr(function.__init__ if inspect.isclass(function) else function, "former_arguments", {})
    then = {part: [former.get(name, name) for name in names] for part, names in released.items()}
    parameters = inspect.signature(function).parameters.values()
    passes_on = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
    faults = [f"lost {name}" for name in then["named"] if name not in today["named"] and not passes_on]
    faults += [f"now needs {name}" for name in today["required"] if name not in then["required"]]
    if today["positional"][: len(then["positional"])] != then["positional"]:
        faults.append("takes its arguments in another order")
    return faults


def broken_members(released, cls):
    declared, faults = members_of(cls), []
    for name, arguments in released.items():
        if name not in declared and not hasattr(cls, name):
            faults.append(f"lost {name}")
        else:
            faults += [f"{name} {fault}" for fault in broken_calls(arguments, getattr(cls, name, None))]
    return faults


@each_release
def test_every_public_name_takes_the_arguments_that_it_took(path):
    names = dict(json.loads(path.read_text())["names"])
    assert set(names) <= set(tabiya.__all__)
    faults = {name: broken_calls(arguments, getattr(tabiya, name)) for name, arguments in names.items()}
    assert {name: found for name, found in faults.items() if found} == {}


@each_release
def test_every_class_that_a_program_could_hold_keeps_its_members(path):
    faults = {}
    for name, members in json.loads(path.read_text())["classes"]:
        namesakes = [broken_members(members, cls) for cls in classes_by_name().get(name, ())]
        if all(namesakes):
            faults[name] = min(namesakes, key=len, default="gone")
    assert faults == {}


@each_release
def test_every_command_keeps_its_flags(path):
    today = flags_of(main)
    lost = {
        command: set(flags) - set(today[command]) if command in today else "gone"
        for command, flags in json.loads(path.read_text())["commands"]
    }
    assert {command: flags for command, flags in lost.items() if flags} == {}


def test_the_gymnasium_id_still_makes_the_environment():
    import gymnasium

    assert isinstance(gymnasium.make("tabiya.rewards.environment:Tabiya/Chess-v0").unwrapped, tabiya.ChessEnv)


def test_a_break_is_noticed():
    released = arguments_of(lambda games, lists, *, seed=0: None)
    assert broken_calls(released, lambda games, lists, top=1, *, seed=0: None) == []
    assert broken_calls(released, lambda lists, games, top, *, random_state=0: None) == [
        "lost seed",
        "now needs top",
        "takes its arguments in another order",
    ]
    assert broken_members({"think": None}, tabiya.Pattern) == ["lost think"]
