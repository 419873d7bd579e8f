"""The names, arguments, commands and flags of a release, which later releases are held to.

At a release, run `python tests/released_api.py tests/released/N/api.json`.
"""

import dataclasses
import importlib
import inspect
import json
import pkgutil
import re
import sys
from functools import cache, cached_property
from pathlib import Path

import click

import tabiya
from tabiya.cli import main

# Reachable from a public object, but no part of the promise.
PLUMBING = {
    "Arena",
    "Details",
    "ManagerNetwork",
    "PolicyNetwork",
    "Program",
    "RewardNetwork",
    "Shard",
    "Tally",
}
DUNDERS = ("__call__", "__getitem__", "__iter__", "__len__", "__contains__", "__add__")


@cache
def classes_by_name():
    """Every class of the package, under each name that a module gives it."""
    classes = {}
    for found in pkgutil.walk_packages(tabiya.__path__, "tabiya."):
        if not found.name.endswith(("__main__", ".worker")):
            for name, value in vars(importlib.import_module(found.name)).items():
                if is_ours(value) and value not in classes.setdefault(name, []):
                    classes[name].append(value)
    return classes


def is_ours(value):
    return inspect.isclass(value) and value.__module__.startswith("tabiya")


def arguments_of(function):
    """What may be given by position, in order; what by name; and what must be given."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return None
    plain = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name != "self"]
    return {
        "positional": [p.name for p in plain if p.kind != p.KEYWORD_ONLY],
        "named": [p.name for p in plain],
        "required": [p.name for p in plain if p.default is p.empty],
    }


def _declared(cls):
    """The public members that Tabiya itself gives a class, each with its annotation or its value."""
    members = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        members |= {**vars(base), **vars(base).get("__annotations__", {})}
        if "__init__" in vars(base) and not dataclasses.is_dataclass(base):
            source = inspect.getsource(base) if inspect.isfunction(base.__init__) else ""
            for targets in re.findall(r"^ +((?:self\.\w+(?:, )?)+)(?:: [^=]+)? = ", source, re.MULTILINE):
                members = dict.fromkeys(re.findall(r"self\.(\w+)", targets)) | members
    return {name: value for name, value in members.items() if not name.startswith("_") or name in DUNDERS}


def members_of(cls):
    return {
        name: arguments_of(getattr(cls, name)) if inspect.isroutine(getattr(cls, name, None)) else None
        for name in _declared(cls)
    }


def _classes_given_by(value):
    """The classes that a function returns, or that a member holds."""
    value = value.fget if isinstance(value, property) else value
    value = value.func if isinstance(value, cached_property) else getattr(value, "__func__", value)
    annotation = value.__annotations__.get("return") if inspect.isfunction(value) else value
    for module, name in re.findall(r"(tabiya[\w.]*\.)?([A-Z]\w+)", str(annotation)):
        for cls in classes_by_name().get(name, ()):
            if not module or cls.__module__ == module[:-1]:
                yield cls


def flags_of(command, path="tabiya"):
    flags = {
        path: sorted(flag for p in command.params for flag in p.opts + p.secondary_opts if flag[0] == "-")
    }
    for name, child in (command.commands if isinstance(command, click.Group) else {}).items():
        flags |= flags_of(child, f"{path} {name}")
    return flags


def describe():
    public = {name: getattr(tabiya, name) for name in tabiya.__all__}
    waiting = [value for value in public.values() if is_ours(value)]
    waiting += [cls for f in public.values() if inspect.isfunction(f) for cls in _classes_given_by(f)]
    classes = []
    while waiting:
        if (cls := waiting.pop()) not in classes and cls.__name__ not in PLUMBING:
            classes.append(cls)
            waiting += [held for member in _declared(cls).values() for held in _classes_given_by(member)]
    return {
        "names": {name: arguments_of(value) if callable(value) else None for name, value in public.items()},
        "classes": sorted(([cls.__name__, members_of(cls)] for cls in classes), key=str),
        "commands": flags_of(main),
    }


if __name__ == "__main__":
    parts = (
        f'"{part}": ' + ("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]")
        for part, data in describe().items()
        for rows in [data.items() if isinstance(data, dict) else data]
    )
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(parts) + "\n}\n")
