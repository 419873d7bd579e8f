import csv
import errno
import pickle
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabiya import InputError, files, stored


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(RuntimeError), files.atomic_path(tmp_path / "a") as temporary:
        temporary.write_text("half")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.iterdir() if path.is_file()] == ["old"]


@pytest.mark.parametrize(("refusals", "text"), [(2, "new"), (99, "old")])
def test_a_file_that_windows_holds_open_is_waited_for_and_then_named(tmp_path, monkeypatch, refusals, text):
    replace, calls = Path.replace, []

    def replace_when_free(new, target):
        calls.append(target)
        if len(calls) <= refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(new, target)

    files.write_text(tmp_path / "a.csv", "old")
    monkeypatch.setattr(Path, "replace", replace_when_free)
    monkeypatch.setattr(files.renames, "REPLACE_PAUSES", (0, 0, 0))
    with pytest.raises(InputError, match="open in another program") if text == "old" else nullcontext():
        files.write_text(tmp_path / "a.csv", "new")
    assert [path.read_text() for path in tmp_path.iterdir() if path.is_file()] == [text]


def test_text_in_a_table_cannot_become_a_formula(tmp_path):
    files.write_csv(tmp_path / "a.csv", pd.DataFrame({"name": ["=1+1", 'a,"b"', "-"], "x": [-1, 2, 3]}))
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert rows[1:] == [["'=1+1", "-1"], ['a,"b"', "2"], ["-", "3"]]


def test_weights_come_back_with_their_description(tmp_path):
    stored.write_weights(tmp_path / "w", stored.envelope("k", 1, {"seed": 3}), {"a": np.eye(3)[:, :2].T})
    description, arrays = stored.read_stored(tmp_path / "w", what="a thing", versions={"k": 1})
    assert (description["made"]["seed"], arrays["a"].tolist()) == (3, [[1, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"kind": "k", "format_version": 2}', "Upgrade"),
        (b'{"kind": "other", "format_version": 1}', "its kind is 'other'"),
        (b'{"kind": "k", ', "not valid JSON"),
        (b"1" * 5000, "too long"),
        (b"[" * 100_000, "nested"),
        (b"\xff\0\0\0\0\0\0\0{", "damaged"),
        (pickle.dumps({"kind": "k"}), "never opens"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_stored_file_is_named_for_what_it_is(tmp_path, content, cause):
    (tmp_path / "w").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        stored.read_stored(tmp_path / "w", what="a thing", versions={"k": 1})
