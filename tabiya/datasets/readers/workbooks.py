"""The sheets of Excel and LibreOffice workbooks, each as a table."""

from collections.abc import Iterator, Sequence

from tabiya.datasets.fen import PLACEMENT
from tabiya.datasets.readers.columns import MOVE_COLUMNS, QUOTES, moves_column
from tabiya.datasets.readers.formats import NoGamesError, tell_of_unread
from tabiya.datasets.readers.records import HEAD_LINES, SAMPLE_ROWS, Record, cell_text, distinct_names
from tabiya.datasets.readers.streams import TableFile
from tabiya.datasets.tags import spelling
from tabiya.errors import InputError, clipped

Rows = Sequence[Sequence[str]]


def sheet_records(file: TableFile) -> Iterator[tuple[str, Iterator[Record]]]:
    """The name and the rows of each visible sheet that holds games or positions. A notice names the others.

    A row's line is its number in the sheet. Raises ``NoGamesError`` if there is no such sheet.
    """
    sheets, unread = _sheets(file), dict[str, str]()
    for title, rows in sheets.items():
        if rows is None:
            unread[title] = "is a hidden sheet."
        elif layout := _games_header(rows) or _positions_header(rows):
            yield file.name if len(sheets) == 1 else f"{file.name}/{title}", _records(rows, *layout)
        else:
            unread[title] = "is a sheet with no FEN, pgn or moves column."
    if len(unread) == len(sheets):
        first = next((row for rows in sheets.values() for row in rows or () if any(row)), ())
        found = clipped(", ".join(filter(None, first)), 200) or "nothing"
        cause = f"has no visible sheet with a FEN, pgn or moves column. Its first row holds: {found}."
        raise NoGamesError(cause, path=file.name)
    tell_of_unread(file.name, unread)
    file.advance(1)


def _sheets(file: TableFile) -> dict[str, Rows | None]:
    """The cells of each sheet that has any, as text; None for a hidden sheet."""
    import python_calamine as calamine

    sheets: dict[str, Rows | None] = {}
    try:
        with calamine.CalamineWorkbook.from_filelike(file.handle) as book:
            for about in book.sheets_metadata:
                if about.visible != calamine.SheetVisibleEnum.Visible:
                    sheets[about.name] = None
                elif about.typ == calamine.SheetTypeEnum.WorkSheet:
                    sheet = book.get_sheet_by_name(about.name)
                    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
                    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                        for row in rows[top + 1 : bottom + 1]:  # a merged cell belongs to each of its rows
                            row[left : left + 1] = rows[top][left : left + 1]
                    if rows:
                        sheets[about.name] = rows
    except calamine.CalamineError as error:
        cause = f"cannot be read as a workbook ({error}). Save it again as .xlsx or CSV, with no password."
        raise InputError(cause, path=file.name) from error
    return sheets


def _games_header(rows: Rows) -> tuple[int, Sequence[str]] | None:
    """The index of the first row of games, and the header above it."""
    for index, header in enumerate(rows[:HEAD_LINES], 1):
        if any(spelling(cell) in MOVE_COLUMNS for cell in header):
            below = _records(rows[: index + SAMPLE_ROWS], index, header)
            if moves_column([record.cells for record in below]):
                return index, header
    return None


def _positions_header(rows: Rows) -> tuple[int, Sequence[str]] | None:
    """The index of the first row of positions, and the header above it, or else numbered columns."""
    for first, row in enumerate(rows[:HEAD_LINES]):
        columns = [index for index, cell in enumerate(row) if PLACEMENT.match(cell.strip(QUOTES))]
        if columns:
            headers = [index for index in range(first) if rows[index][columns[0]]]
            named = [index for index in headers if "fen" in map(spelling, rows[index])]
            if found := named or headers:
                return found[-1] + 1, rows[found[-1]]
            return first, [""] * len(row)
    return None


def _records(rows: Rows, first: int, header: Sequence[str]) -> Iterator[Record]:
    names = distinct_names([name or f"column{number}" for number, name in enumerate(header, 1)])
    for line, row in enumerate(rows[first:], first + 1):
        if any(row) and row != header:
            yield Record(line, {name: cell for name, cell in zip(names, row, strict=True) if cell})
