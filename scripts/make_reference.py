"""Write docs/reference.md from the public names' signatures and docstrings. A test keeps it current."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tabiya

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
HEADING = """\
# Reference

Every name that `import tabiya` offers. `python scripts/make_reference.py` writes this page from the code.
"""
# By package; the first that fits. Any other goes under "Errors, progress and files".
SECTIONS = {
    "Games and positions": ("datasets",),
    "Concepts of any kind": ("concepts", "loading.concepts", "loading.graphs"),
    "Motifs": ("ccas.motifs",),
    "Questions, and the worth of lists": ("questions",),
    "Patterns, relations and mining": ("ccas", "loading.lists"),
    "The atlas": ("structures",),
    "Rules": ("rules",),
    "Networks and probes": ("engines", "probes", "loading"),
    "Belief maps": ("language", "belief_maps"),
    "The centaur": ("centaur",),
    "Rewards": ("rewards",),
    "Pictures": ("views",),
    "Errors, progress and files": ("",),
}
CONSTANTS = {
    "__version__": "Tabiya's version.",
    "ATTRIBUTES": "The names of the 32 attributes of a diagram, White's first.",
    "RELATIONS": "Every relation by its name, with its `values` and what it is a relation `of`.",
    "STRATEGIES": "The strategies of `learn`, by name. `STRATEGIES.add(name, strategy)` adds yours.",
}


def homes() -> dict[str, str]:
    """The module of each public name, as the stub gives it."""
    stub = ast.parse(Path(tabiya.__file__).with_suffix(".pyi").read_text("utf-8"))
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    return {name.name: node.module or name.name for node in imports for name in node.names}


def signature(name: str, function: Any) -> str:
    """As it is written in the source, so that no library's version shows in it."""
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(node, ast.FunctionDef)
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
    returns = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    return f"{name}({arguments}){returns}"


def contract(value: Any) -> str:
    """A docstring as Markdown; nothing where Python made one up."""
    text = inspect.getdoc(value) or ""
    if inspect.isclass(value) and (not vars(value).get("__doc__") or text.startswith(f"{value.__name__}(")):
        return ""
    return text.replace("``", "`")


def members(cls: type) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that Tabiya gives a class."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("tabiya")]
    for name in dict.fromkeys(name for base in ours for name in vars(base) if not name.startswith("_")):
        member = inspect.getattr_static(cls, name)
        function = getattr(member, "fget", None) or getattr(member, "func", None)
        function = function or getattr(member, "__func__", member)
        if inspect.isfunction(function):
            yield name, member


def inherited_contract(cls: type, name: str) -> str:
    for base in cls.__mro__:
        member = vars(base).get(name)
        if text := member is not None and getattr(member, "__func__", member).__doc__:
            return " ".join(text.replace("``", "`").split())
    return ""


def class_lines(name: str, cls: type) -> Iterator[str]:
    if is_dataclass(cls):
        yield f"Fields: {', '.join(f'`{field.name}`' for field in fields(cls) if field.name[0] != '_')}.\n"
    elif hasattr(cls, "_fields"):
        yield f"Fields: {', '.join(f'`{field}`' for field in cls._fields)}.\n"
    elif getattr(cls.__init__, "__module__", "").startswith("tabiya"):  # type: ignore[misc]
        yield f"`{signature(name, cls.__init__)}`\n"  # type: ignore[misc]
    documented = [base for base in cls.__mro__[1:] if getattr(tabiya, base.__name__, None) is base]
    if documented:
        yield f"It also has the members of `{documented[0].__name__}`.\n"
    for member_name, member in members(cls):
        is_inherited = member_name not in vars(cls) or not getattr(member, "__func__", member).__doc__
        if is_inherited and any(hasattr(base, member_name) for base in documented):
            continue
        is_property = isinstance(member, property | cached_property)
        shown = member_name if is_property else signature(member_name, getattr(cls, member_name))
        yield f"- `{shown}`: {inherited_contract(cls, member_name)}"


def public(name: str) -> Any:
    """What a name stands for. ``atlas`` is a package that can be called, and stands for its function."""
    value = getattr(tabiya, name)
    return getattr(value, name) if inspect.ismodule(value) else value


def entry(name: str) -> str:
    value = public(name)
    if name in CONSTANTS:
        lines = [CONSTANTS[name]]
    elif inspect.isclass(value):
        lines = [contract(value) + "\n", *class_lines(name, value)]
    else:
        lines = [f"`{signature(name, value)}`\n", contract(value)]
    return f"### `{name}`\n\n" + "\n".join(lines).rstrip() + "\n"


def page() -> str:
    by_section: dict[str, list[str]] = {title: [] for title in SECTIONS}
    for name, module in sorted(homes().items(), key=lambda item: item[0].lower()):
        title = next(title for title, packages in SECTIONS.items() if module.startswith(packages))
        by_section[title].append(entry(name))
    sections = (f"## {title}\n\n" + "\n".join(entries) for title, entries in by_section.items() if entries)
    return "\n".join([HEADING, *sections])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
