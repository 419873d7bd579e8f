"""The numbers in a table of probe targets."""

import csv
import io
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import BENONI_FEN

import tabiya

FILES = Path(__file__).with_name("files")


@pytest.fixture
def read(saved):
    def columns(separator=",", header=None, **cells):
        text = io.StringIO()
        rows = [[BENONI_FEN, *row] for row in zip(*cells.values(), strict=True)]
        csv.writer(text, delimiter=separator).writerows([["fen", *(header or cells)], *rows])
        return tabiya.read_table(saved("t.csv", text.getvalue())).columns

    return columns


def test_thousands_are_thousands(notices):
    assert tabiya.read_table(FILES / "targets-thousands.csv").columns["nodes"].tolist() == [
        1200,
        45000,
        980,
        3100,
    ]
    assert notices[0].endswith("in nodes, '1,200' is read as 1200.")
    columns = tabiya.read_table(FILES / "targets-spaces.csv").columns
    assert columns["nodes"].tolist() == [1200, 45000, 2980, 3100]
    assert columns["eval"].tolist() == [0.25, -0.5, 1.75, 0.1]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,200", "1,234,567", "5"], [1200, 1234567, 5]),
        (["1.200", "1.234.567", "5"], [1200, 1234567, 5]),
        (["1,200.5", "3,100"], [1200.5, 3100]),
        (["1.200,5", "3.100"], [1200.5, 3100]),
        (["1,200", "0,125"], [1.2, 0.125]),
        (["1.200", "2.5"], [1.2, 2.5]),
        (
            ["1\xa0200", "45\u202f000,5", "1'200", "1’200.5", "1,20,000"],
            [1200, 45000.5, 1200, 1200.5, 120000],
        ),
        (["45%", "12,5 %", "(5%)", "0"], [0.45, 0.125, -0.05, 0]),
        (["1,5E+03", "+.5", "2e-2", '="7"', "'-3"], [1500, 0.5, 0.02, 7, -3]),
        (["yes", "No", "TRUE", ""], [1, 0, 1, np.nan]),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_a_column_shows_how_its_numbers_are_written(read, separator, cells, values):
    np.testing.assert_allclose(read(separator, x=cells)["x"], values)


@pytest.mark.parametrize(("other", "value"), [("0,5", 1234), ("0.5", 1.234)])
def test_or_else_the_other_columns_do(read, other, value):
    assert read(";", x=["1.234"], y=[other])["x"].tolist() == [value]


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        (",", ["1,234", "2,345"]),
        (";", ["1.234", "2.345"]),
        (",", ["1.200", "980"]),
        (",", ["1,234", "2.345"]),
        (",", ["1,234", "0,5", "0.5"]),
        (",", ["45%", "45"]),
    ],
)
def test_a_number_with_two_meanings_is_refused_with_its_column(read, separator, cells):
    with pytest.raises(tabiya.InputError, match=r"t\.csv: .*the column nodes"):
        read(separator, nodes=cells)


def test_no_column_and_no_cell_is_dropped_in_silence(read, notices):
    columns = read(x=["1", "#3", "2"], cost=["$5", "$6", "7"], mass=["1.2k", "3M", "4k"], gaps=["", "", "4"])
    assert list(columns) == ["x", "gaps"]
    assert "cost, mass are no targets" in notices[0] and "t.csv:3: '#3' is not a number" in notices[1]


def test_each_column_is_one_target_and_a_games_number_is_none(read):
    columns = read(header=["eval", "eval", "white_rating", "game_id"], a=[1], b=[2], c=[2210], d=[7])
    assert {name: values[0] for name, values in columns.items()} == {
        "eval": 1,
        "eval_2": 2,
        "white_rating": 2210,
    }


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_typed_cells_keep_their_values(tmp_path, suffix):
    cells = {"fen": [BENONI_FEN] * 2, "x": [1.234, 980.0], "y": [1e-7, None], "z": [True, False]}
    cells["text"] = ["0,5", "1,25"]
    path = tmp_path / f"t.{suffix}"
    if suffix == "parquet":
        pq.write_table(pa.table(cells), path)
    else:
        book = openpyxl.Workbook()
        for row in [list(cells), *zip(*cells.values(), strict=True)]:
            book.active.append(row)
        book.save(path)
    columns = tabiya.read_table(path).columns
    assert list(columns) == ["x", "y", "z", "text"]
    found = list(columns.values())
    np.testing.assert_allclose(found, [[1.234, 980], [1e-7, np.nan], [1, 0], [0.5, 1.25]], rtol=1e-6)
