from dataclasses import asdict, dataclass

import numpy as np
import pytest

from tabiya.errors import InputError
from tabiya.schema import Count, Fraction, from_plain, to_figures, to_plain
from tabiya.stats import Estimate
from tabiya.stored import read_json


@dataclass(frozen=True)
class Row:
    games: Count
    share: Fraction = 0.5


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    title: str = ""


def test_a_field_that_an_older_file_lacks_is_written_with_its_default():
    table = from_plain({"rows": [{"games": 3}], "unknown": 1}, Table)
    assert to_plain(table) == asdict(table) == {"rows": [{"games": 3, "share": 0.5}], "title": ""}


def test_an_estimate_is_two_keys_even_where_it_is_missing():
    @dataclass
    class Score:
        games: int
        bits: Estimate
        questions: Estimate | None
        model: object

    figures = to_figures(Score(np.int64(3), Estimate(1.5, (1.0, 2.0)), None, object()), without=("model",))
    assert figures == {
        "games": 3,
        "bits": 1.5,
        "bits_interval": (1.0, 2.0),
        "questions": None,
        "questions_interval": None,
    }


def test_numpy_values_are_written_as_plain_ones():
    assert repr(to_plain(Row(np.int64(3), np.float32(0.25)))) == "{'games': 3, 'share': 0.25}"


@pytest.mark.parametrize("row", [{"games": -1}, {"games": "3"}, {"games": 1, "share": 1.5}, {}])
def test_an_impossible_figure_is_refused_with_its_path(row):
    with pytest.raises(ValueError, match=r"rows\[0\]"):
        from_plain({"rows": [row]}, Table)


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999"])
def test_a_stored_number_must_be_finite(tmp_path, number):
    (path := tmp_path / "table.json").write_text(f'{{"kind": "table", "format_version": 1, "x": {number}}}')
    with pytest.raises(InputError, match="not finite"):
        read_json(path, what="a table", versions={"table": 1})
