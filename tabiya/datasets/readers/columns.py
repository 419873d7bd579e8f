"""What the columns of a table mean: its moves, its FEN, and the PGN tags that the others stand for.

The names are those of Chess.com's archives, Lichess's exports and puzzles, Maia's CSV and Kaggle's sets.
They are compared by ``spelling``, so ``white_rating``, ``White Rating`` and ``white.rating`` are one.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from tabiya.datasets.annotations import CLOCKS, EVALS, UNKNOWN, stored_score
from tabiya.datasets.fen import PLACEMENT
from tabiya.datasets.tags import parse_date, spelling

Row = Mapping[str, str]

QUOTES = " \t\xa0\"'“”‘’"
MISSING = {
    "",
    "-",
    "?",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
}  # what stands in a cell that is left open
MOVE_COLUMNS = (
    *("pgn", "moves", "movetext", "an", "san", "uci", "transcript"),
    *("movessan", "movesuci", "sanmoves", "ucimoves", "pgnmoves", "movelist", "gamemoves", "gamepgn"),
    *("move", "movesan", "moveuci", "sanmove", "ucimove", "playedmove", "moveplayed"),
)
LICHESS_EVALS = "analysis_evals"  # the cell that the list `analysis` becomes, as in "18 -631 #-1"
_START_COLUMNS = ("initialfen", "initialsetup", "startfen", "startingfen", "startposition")
GAME_COLUMNS = ("game", "gameid", "gameno", "gamenum", "gamenumber", "gameindex", "gameurl")
_NAMES = (
    *("{}player", "player{}", "{}name", "{}username"),
    *("players{}username", "players{}name", "players{}userid", "{}id"),
)
_RATINGS = ("{}rating", "elo{}", "rating{}", "players{}rating")
# By tag, the columns that may stand for it, the best first.
_ALIASES = {
    "White": [name.format("white") for name in _NAMES],
    "Black": [name.format("black") for name in _NAMES],
    "WhiteElo": [name.format("white") for name in _RATINGS],
    "BlackElo": [name.format("black") for name in _RATINGS],
    "Event": ["tournamentname", "tournament"],
    "Date": ["gamedate", "dateplayed", "datetime", "createdat", "starttime", "endtime", "timestamp"],
    "ECO": ["openingeco", "openingcode", "ecocode"],
    "Opening": ["openingname"],
    "Variant": ["rules"],
    "Result": ["gameresult", "outcome"],
}
_DRAWN_STATUS = ("draw", "stalemate", "outoftime", "timeout", "insufficientMaterialClaim")  # with no winner
_DRAWN_RESULT = ("agreed", "repetition", "stalemate", "insufficient", "50move", "timevsinsufficient", "draw")
_MOVES = re.compile(r"(?:^|[\s.;'\"])(?:[^\W\d]|[♔-♟])?[a-h]?[1-8]?[x-]?[a-h][1-8]|O-O|\[Event ")
_BETWEEN_MOVES = re.compile(r";(?=\s*(?:[0-9]+\.|[A-Z]?[a-h]?[1-8]?[x-]?[a-h][1-8]|[O0]-[O0]))")
_LISTED = re.compile(r"[\w\s,'\"\[\]|+#=-]*")


@lru_cache(maxsize=1024)
def _by_spelling(columns: tuple[str, ...]) -> dict[str, str]:
    return {spelling(column): column for column in reversed(columns)}


def moves_column(sample: Sequence[Row]) -> str | None:
    """The column that holds the moves. One named ``moves`` that only counts them does not."""
    for name in MOVE_COLUMNS:
        for row in sample:
            column = _by_spelling(tuple(row)).get(name)
            if column and _MOVES.search(row[column][:4096]):
                return column
    return None


def fen_column(sample: Sequence[Row]) -> str | None:
    """The column that holds each row's position. A game's start or opening is not one."""
    columns = [
        column
        for row in sample
        for column, cell in row.items()
        if PLACEMENT.match(cell.strip(QUOTES)) and spelling(column) not in (*_START_COLUMNS, "openingfen")
    ]
    return min(columns, key=lambda column: spelling(column) != "fen", default=None)


def cells_named(row: Row, names: Sequence[str]) -> list[str]:
    """A row's cells in those of these columns that it has."""
    columns = _by_spelling(tuple(row))
    return [row[columns[name]] for name in names if name in columns]


def game_key(row: Row, names: Sequence[str]) -> str | None:
    """What names the game that a row belongs to, in the first of these columns that it has."""
    columns = _by_spelling(tuple(row))
    for name in names:
        if name in columns and not (name == "gameurl" and "#" in row[columns[name]]):  # that names one move
            key = row[columns[name]]
            return None if key.lower() in MISSING else key.removesuffix(".0")
    return None


def players_of(row: Row) -> str:
    """The two players that a row names, as one text; empty unless it names both, and not moves or numbers."""
    columns = _by_spelling(tuple(row)) | {tag.lower(): column for tag, column in _aliases(tuple(row))}
    names = [row[columns[side]] for side in ("white", "black") if side in columns]
    names = [name for name in names if any(map(str.isalpha, name)) and not _MOVES.search(name)]
    return "\n".join(names) if len(names) == 2 else ""


def as_movetext(cell: str) -> str:
    """A cell's moves as PGN has them, also if they were written as a list or with ``\\n`` for line ends.

    In PGN a semicolon opens a comment. In a cell of one line, one that stands before a move is a separator.
    """
    if ";" in cell and "\n" not in cell and "\\n" not in cell:
        cell = _BETWEEN_MOVES.sub(" ", cell).strip()
    if cell.startswith("[") and "\\n" in cell and "\n" not in cell:
        return cell.replace("\\n", "\n").strip()
    if ("," in cell or "|" in cell or cell.startswith(("['", '["', "[]"))) and _LISTED.fullmatch(cell):
        return re.sub(r"[,'\"\[\]|]", " ", cell).strip()
    return cell


def with_standard_tags(row: Row) -> dict[str, str]:
    """A row's cells, and the standard tags that they stand for where no column has that name."""
    cells = {name: row[column] for name, column in _by_spelling(tuple(row)).items()}
    tags = {tag: row[column] for tag, column in _aliases(tuple(row))}
    if "Date" in tags and (day := parse_date(tags["Date"])):
        tags["Date"] = f"{day:%Y.%m.%d}"
    if "result" not in cells and (result := _result(cells, tags)):
        tags["Result"] = result
    if "timecontrol" not in cells and (control := _time_control(cells)):
        tags["TimeControl"] = control
    return {**row, **tags}


def lichess_lists(row: Row) -> dict[str, list[int]]:
    """White's score and the clock in milliseconds after each move, where a row of Lichess's JSON has them."""
    lists = {}
    if LICHESS_EVALS in row:
        scores = (re.fullmatch("(#?)(-?[0-9]{1,9})", word) for word in row[LICHESS_EVALS].split())
        lists[EVALS] = [
            stored_score(int(found[2]), is_mate=bool(found[1])) if found else UNKNOWN for found in scores
        ]
    if "createdAt" in row and re.fullmatch("(?:[0-9]{1,8}(?: |$))+", row.get("clocks", "")):
        lists[CLOCKS] = [10 * int(centiseconds) for centiseconds in row["clocks"].split()]
    return lists


def added_tags(names: Sequence[str]) -> list[str]:
    """Those of a table's tags that only repeat a column, as ``WhiteElo`` does ``white_rating``."""
    columns = tuple(name for name in names if name not in _ALIASES)
    return [tag for tag, _ in _aliases(columns)]


def start_fen(row: Row) -> str | None:
    """The FEN in a column that is named as the game's start."""
    columns = _by_spelling(tuple(row))
    fens = (row[columns[name]] for name in _START_COLUMNS if name in columns)
    return next((fen for fen in fens if fen != "startpos"), None)


@lru_cache(maxsize=1024)
def _aliases(columns: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each standard tag that these columns lack, with the column that stands for it."""
    present, found = _by_spelling(columns), []
    for tag, names in _ALIASES.items():
        standing_for = [present[name] for name in names if name in present]
        if standing_for and tag.lower() not in present:
            found.append((tag, standing_for[0]))
    return found


def _result(cells: Row, tags: Row) -> str | None:
    winner = cells.get("winner", "").lower()
    for side, result in (("White", "1-0"), ("Black", "0-1")):
        player = cells.get(side.lower()) or tags.get(side, side)
        if winner in (side.lower(), player.lower()) or cells.get(f"{side.lower()}result") == "win":
            return result
    if winner == "draw" or cells.get("whiteresult") in _DRAWN_RESULT:
        return "1/2-1/2"
    if not winner and cells.get("status") in _DRAWN_STATUS:
        return "1/2-1/2"
    return None if "Result" in tags else cells.get("winner")


def _time_control(cells: Row) -> str | None:
    if "clockinitial" in cells:
        return f"{cells['clockinitial']}+{cells.get('clockincrement', 0)}"
    in_minutes = cells.get("incrementcode") or cells.get("timeincrement", "")
    match = re.fullmatch(r"([0-9]{1,4})\+([0-9]{1,4})", in_minutes)
    return f"{60 * int(match[1])}+{match[2]}" if match else None
