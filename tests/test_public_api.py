"""The public names, as editors, type checkers and the reference page see them."""

import inspect
import re
import runpy

import pytest
from support import ROOT, run_python

import tabiya

MISTAKES = """\
import tabiya

positions = tabiya.sample_games().positions(move=21)
concepts = tabiya.mine(positions, tabiya.read_lists("paper"), min_support=0.05)
count: int = concepts[0].count
tabiya.mnie(positions)
tabiya.mine(positions, None, min_suport="x")
tabiya.mine(positions, None, max_length="x")
concepts[0].suport
"""


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(str(ROOT / "scripts" / "make_reference.py"))


def test_the_reference_page_is_current(reference):
    assert reference["PAGE"].read_text("utf-8") == reference["page"](), "run python scripts/make_reference.py"


def test_every_public_name_and_member_has_a_contract(reference):
    page = reference["page"]()
    assert set(re.findall(r"^### `(\w+)`", page, re.MULTILINE)) == set(tabiya.__all__)
    bare = [
        name
        for name in tabiya.__all__
        if name not in reference["CONSTANTS"] and not reference["contract"](reference["public"](name))
    ]
    assert bare + re.findall(r"^- `(\w+).*`: ?$", page, re.MULTILINE) == []


def test_no_public_function_hides_its_options_or_returns_a_bare_dict():
    functions = {name: getattr(tabiya, name) for name in tabiya.__all__}
    signatures = {name: inspect.signature(f) for name, f in functions.items() if inspect.isfunction(f)}
    hiding = [
        name
        for name, signature in signatures.items()
        if any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature.parameters.values())
        or re.fullmatch(r"dict\[str, (typing.)?Any\]", str(signature.return_annotation))
    ]
    assert hiding == ["page_text"]  # whose keywords are the template's variables


def test_a_type_checker_sees_the_public_names(tmp_path):
    (tmp_path / "program.py").write_text(MISTAKES)
    done = run_python("-m", "mypy", tmp_path / "program.py", cwd=ROOT)
    found = re.findall(r"program.py:(\d+): error: .*\[([\w-]+)\]", done.stdout)
    assert found == [("6", "attr-defined"), ("7", "call-arg"), ("8", "arg-type"), ("9", "attr-defined")]
