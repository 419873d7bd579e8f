"""The public names, as editors, type checkers and the reference page see them."""

import ast
import inspect
import re
import runpy
import shutil
import tomllib
from types import SimpleNamespace

import pytest
from support import ROOT, needs_program, needs_prolog

import tabiya

reference = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / "make_reference.py")))
every_main_name = pytest.mark.parametrize("name", reference.MAIN_NAMES)


@pytest.fixture(scope="module")
def page_text():
    return reference.page()


def test_the_reference_page_is_current(page_text):
    assert reference.PAGE.read_text("utf-8") == page_text, "run python scripts/make_reference.py"


def test_the_reference_has_each_public_name_once_and_the_main_ones_first(page_text):
    names = re.findall(r"^### `(\w+)`", page_text, re.MULTILINE)
    assert sorted(names) == sorted(tabiya.__all__)
    assert names[: len(reference.MAIN_NAMES)] == reference.MAIN_NAMES


def test_every_public_name_and_member_has_a_contract(page_text):
    names = [name for name in tabiya.__all__ if name not in reference.CONSTANTS]
    bare = [name for name in names if not reference.Docstring.of(getattr(tabiya, name)).text]
    assert bare + re.findall(r"^- `(\w+).*`: ?$", page_text, re.MULTILINE) == []


@every_main_name
def test_a_main_name_describes_each_of_its_parameters(name):
    """A class that functions make for its users describes the attributes that they read, instead."""
    value = getattr(tabiya, name)
    docstring = reference.Docstring.of(value)
    parameters = [parameter for parameter in inspect.signature(value).parameters if parameter[0] != "_"]
    if inspect.isclass(value) and "Args" not in docstring.sections:
        attributes = {part for names in docstring.items("Attributes") for part in names.split(", ")}
        assert attributes and attributes <= {*dir(value), *parameters}
    else:
        described = [part.lstrip("*") for names in docstring.items("Args") for part in names.split(", ")]
        assert sorted(described) == sorted(parameters)


@needs_prolog
@needs_program("stockfish")
@every_main_name
def test_a_main_name_has_an_example_that_runs(name, tiny_net, tmp_path, monkeypatch):
    """Of an example that needs a download or a user's language model, only the calls are checked."""
    example = reference.Docstring.of(getattr(tabiya, name)).sections.get("Example", "")
    assert example, "its docstring needs an Example section"
    networks = re.findall(r'"([\w-]+\.pb\.gz)"', example)
    if example.startswith("# needs") and not networks:
        assert_calls_fit(example)
        return
    monkeypatch.chdir(tmp_path)
    for file in networks:
        shutil.copy(tiny_net, file)
    exec(re.sub(r"block\d", "block2", example), {"tabiya": tabiya})  # the last block of that network


def assert_calls_fit(example):
    calls = [node for node in ast.walk(ast.parse(example)) if isinstance(node, ast.Call)]
    calls = [call for call in calls if re.fullmatch(r"tabiya\.\w+", ast.unparse(call.func))]
    assert calls
    for call in calls:
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        inspect.signature(getattr(tabiya, call.func.attr)).bind(*call.args, **keywords)


def test_no_public_function_hides_its_options_or_returns_a_bare_dict():
    functions = {name: getattr(tabiya, name) for name in tabiya.__all__}
    signatures = {name: inspect.signature(f) for name, f in functions.items() if inspect.isfunction(f)}
    hiding = [
        name
        for name, signature in signatures.items()
        if any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature.parameters.values())
        or re.fullmatch(r"dict\[str, (typing.)?Any\]", str(signature.return_annotation))
    ]
    assert hiding == []


def test_the_type_checker_is_given_a_program_with_mistakes():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["mypy"]
    assert "tests/typed_program.py" in settings["files"] and settings["warn_unused_ignores"]
