"""What users stored opens whole in every later release. `releases.py` tells how to keep a new format."""

import ast
import importlib
import json
import re
from pathlib import Path

import pytest
import releases
from released_files import envelopes, losses
from support import ROOT, needs_program, needs_prolog

from tabiya.concepts.kinds import CONCEPT_KINDS
from tabiya.probes.folder import SECTIONS

BUILT_IN_KINDS = set(CONCEPT_KINDS)  # before any test registers its own
RELEASED = Path(__file__).with_name("released")
NEEDS = {
    "names": [needs_prolog],
    "disputes": [needs_prolog, needs_program("stockfish")],
    "manager-checkpoint": [needs_program("stockfish")],
}
SETS = [
    pytest.param(
        path.parent, id=path.parent.relative_to(RELEASED).as_posix(), marks=NEEDS.get(path.parent.name, ())
    )
    for path in sorted(RELEASED.rglob("read.json"))
]


@pytest.mark.filterwarnings("ignore::tabiya.TabiyaWarning")
@pytest.mark.parametrize("kept", SETS)
def test_what_a_release_stored_reads_as_it_did_then(kept, tmp_path):
    then = json.loads((kept / "read.json").read_text())
    assert list(losses(then, releases.read(kept, tmp_path))) == []


def written_formats():
    """The kind and version in each of the source's calls of `envelope`, and in each `KIND, VERSION = …`."""
    for path in sorted((ROOT / "tabiya").rglob("*.py")):
        text = path.read_text("utf-8")
        if not re.search(r"\benvelope\(|^KIND, VERSION", text, re.MULTILINE):
            continue
        names = vars(importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)))
        if "KIND" in names and "VERSION" in names:
            yield names["KIND"], names["VERSION"]
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "envelope":
                source = ", ".join(map(ast.unparse, node.args[:2]))
                yield from (eval(source, names | {"name": section}) for section in SECTIONS)


def test_every_version_of_every_format_has_a_kept_file():
    written = {(kind, number) for kind, version in written_formats() for number in range(1, version + 1)}
    written.remove(("reward-explanation", 1))  # nothing ever read it
    kept = {(data["kind"], data["format_version"]) for data in envelopes(RELEASED)}
    assert written - kept == set()
    assert {kind for kind, _ in kept} == {kind for kind, _ in written}


def test_every_kind_of_concept_is_in_a_kept_file():
    files = [data for data in envelopes(RELEASED) if data["kind"] == "concepts"]
    assert {concept["kind"] for data in files for concept in data["concepts"]} >= BUILT_IN_KINDS


def test_a_loss_is_noticed_and_an_addition_is_not():
    then = {"rows": [{"score": 0.5, "name": "a"}], "count": 100_000}
    assert list(losses(then, {"rows": [{"score": 0.500001, "name": "a", "new": 1}], "count": 100_000})) == []
    assert list(losses(then, {"rows": [{"score": 0.51}], "count": 100_001})) == [
        "/rows/0/score was 0.5, and is 0.51",
        "/rows/0/name was a, and is <missing>",
        "/count was 100000, and is 100001",
    ]
    assert len(list(losses(then, then | {"rows": []}))) == 1
