"""Every count opens exactly its games, each at its moment. python-chess is the judge."""

import re
from collections import Counter
from functools import cache

import chess
import pytest
from support import games_in

import tabiya
from tabiya.structures.book import write_atlas
from tabiya.structures.book.counts import game_lists
from tabiya.structures.book.pages import Book

WORTH = dict(zip(chess.PIECE_TYPES, (1, 3, 3, 5, 9, 0), strict=True))
# The pieces of each side, rooks apart, in the endings whose names say so.
ENDINGS = {
    r"^(pawn|rook) ending": ("", ""),
    r"^knight ending|and knights": ("N+", "N+"),
    r"bishops of": ("B", "B"),
    r"^White's knight": ("N", "B"),
    r"^Black's knight": ("B", "N"),
    r"^White's bishop pair": ("BB", "BN|NN"),
    r"^Black's bishop pair": ("BN|NN", "BB"),
    r"^queen": ("Q", "Q"),
}


class Turned:
    """A game in its chapter's colours."""

    def __init__(self, game, is_reversed):
        board = game.board()
        self.start, self.boards, self.moves = board.ply(), [], []
        for move in [*game.mainline_moves(), None]:
            self.boards.append(board.mirror() if is_reversed else board.copy(stack=False))
            if move:
                flip = 56 * is_reversed
                self.moves.append(chess.Move(move.from_square ^ flip, move.to_square ^ flip, move.promotion))
                board.push(move)
        white = {"1-0": 1, "1/2-1/2": 0.5, "0-1": 0}.get(game.headers["Result"])
        self.points = 1 - white if is_reversed and white is not None else white
        self.tags, self.is_reversed = game.headers, is_reversed

    def board(self, ply):
        return self.boards[ply - self.start]

    def move(self, ply):
        return self.moves[ply - self.start]

    def plays(self, text, ply):
        """Whether the move from this position is the one written, such as "...Nf6-d7", "d4xc5" or "Bxf6"."""
        board, move = self.board(ply), self.move(ply)
        if board.turn == text.startswith("..."):
            return False
        text = text.removeprefix("...")
        if text.startswith("O-O"):
            return board.san(move).rstrip("+#") == text
        letter, origin, takes, target = re.match(r"([NBRQK]?)([a-h][1-8])?-?(x?)([a-h][1-8])", text).groups()
        return (
            board.piece_at(move.from_square).symbol().upper() == (letter or "P")
            and move.uci()[:4] == (origin or move.uci()[:2]) + target
            and (board.is_capture(move) or not takes)
        )

    def route(self, ply, until):
        """The squares of the piece that moves from this position, as far as another."""
        squares = [self.move(ply).from_square]
        for later in range(ply, until, 2):
            if self.move(later).from_square == squares[-1]:
                squares.append(self.move(later).to_square)
        return list(map(chess.square_name, squares))


def has_pawns(board, pattern):
    for colour, file, sign, values in re.findall(r"\[([wb])([a-h])p(!?=)([^]]*)]", str(pattern)):
        pawns = board.pieces(chess.PAWN, colour == "w") & chess.BB_FILES[chess.FILE_NAMES.index(file)]
        ranks = "+".join(str(chess.square_rank(square) + 1) for square in pawns) or "0"
        if (ranks in values.split("|")) != (sign == "="):
            return False
    return True


def is_ending(board, name):
    [wanted] = [pieces for words, pieces in ENDINGS.items() if re.search(words, name)]
    letters = (
        "".join(x * len(board.pieces(chess.PIECE_SYMBOLS.index(x.lower()), side)) for x in "QBN")
        for side in chess.COLORS
    )
    material = sum(
        WORTH[piece.piece_type] * (1 if piece.color else -1) for piece in board.piece_map().values()
    )
    return (
        all(map(re.fullmatch, wanted, letters))
        and bool(board.rooks) == ("rook" in name)
        and abs(material) <= 1
    )


def shows(atlas, key, game, ply, until):
    """Whether a game shows at this ply what the list with this key is of."""
    number, kind, *rest = [*key.split("-"), "chapter"]
    structure, board = atlas[int(number) - 1], game.board(ply)
    wanted = {"wins": 1, "draws": 0.5, "losses": 0}.get(key.rpartition("-")[2])
    if wanted is not None and game.points != (1 - wanted if structure.player_side == "black" else wanted):
        return False
    parts = getattr(structure, f"{kind}s", None) if rest[:1] != ["chapter"] and rest else None
    part = parts[int(rest[0]) - 1] if parts else None
    if kind == "ending":
        return is_ending(board, part.name)
    if kind == "plan" and rest[1] == "begun":
        return has_pawns(board, structure.pattern) and game.plays(str(part), ply)
    if kind == "plan" and len(rest) > 2:
        return game.plays(getattr(part, rest[1].replace("answer", "answers"))[int(rest[2]) - 1].name, ply)
    if not has_pawns(board, structure.pattern):
        return False
    match kind:
        case "reversed":
            return game.is_reversed
        case "variant":
            return has_pawns(board, part.pattern)
        case "plan":
            return game.plays(str(part), ply) and game.route(ply, until) == re.findall(
                "[a-h][1-8]", str(part)
            )
        case "placement" | "setup":
            pieces = {chess.parse_square(word[1:]): word[0] for word in str(part).split()}
            there = {square: board.piece_at(square) for square in pieces}
            side = part.side == "white"
            return there == {
                square: chess.Piece.from_symbol(x if side else x.lower()) for square, x in pieces.items()
            }
        case "combination":
            return game.plays(str(part), ply)
        case "exchange":
            return game.plays(str(part), ply) and game.move(ply + 1).to_square == game.move(ply).to_square
        case "to":
            return makes_the_change(
                atlas, int(number) - 1, int(rest[0]) - 1, rest[1] == "moves", game, ply, until
            )
        case "as":
            return is_the_players(atlas, structure, rest, game)
    return True


def makes_the_change(atlas, source, target, by_its_moves, game, ply, until):
    [edge] = [edge for edge in atlas.transitions if (edge.source, edge.target) == (source, target)]
    plies, reached = iter(range(ply, until)), game.board(until)
    if by_its_moves:
        plays_them = all(
            any(game.plays(move, later) for later in plies) for move in str(edge.moves).split(", ")
        )
        return plays_them and has_pawns(
            reached.mirror() if edge.swaps_colours else reached, atlas[target].pattern
        )
    return any(has_pawns(board, atlas[target].pattern) for board in (reached, reached.mirror()))


def is_the_players(atlas, structure, rest, game):
    colour, year = rest[:2]
    has_the_side = (colour == structure.player_side) != game.is_reversed
    if year.isdigit():
        [(first, last)] = [years for years in atlas.player.periods if years[0] == int(year)]
        if not first <= int(game.tags["Date"][:4]) <= last:
            return False
    return has_the_side and atlas.player.name in game.tags[colour.title()]


def wrong_lists(atlas, originals):
    """The keys of the lists that are not as long as their counts or have a wrong game, and the kinds seen."""
    turned = cache(lambda game, is_reversed: Turned(originals[game], is_reversed))
    wrong, kinds = [], Counter()
    for key, found in game_lists(atlas).items():
        if found.games:
            moments = list(
                zip(
                    *(column.tolist() for column in found.among(atlas.library.volume(found.volume))[1]),
                    strict=True,
                )
            )
            kinds[re.sub(r"-?\d+", "", key)] += len(moments)
            is_right = (
                shows(atlas, key, turned(game, is_reversed), ply, until)
                for game, ply, until, is_reversed in moments
            )
            if len({moment[0] for moment in moments}) != found.games or not all(is_right):
                wrong.append(key)
    return wrong, kinds


@pytest.fixture(scope="module")
def originals(career):
    return games_in(career.read_text("utf-8"))


@pytest.mark.parametrize("name", ["mixed", "dossier"])
def test_each_count_is_its_lists_length_and_each_game_shows_the_thing_there(name, originals, request):
    wrong, kinds = wrong_lists(request.getfixturevalue(name), originals)
    assert wrong == []
    assert {"", "-reversed", "-wins", "-plan", "-plan-answer", "-placement", "-to", "-to-moves"} <= set(kinds)
    assert name == "mixed" or {"-as-white", "-as-black-losses"} <= set(kinds)


def test_the_judge_refuses_games_at_another_moment(mixed, originals):
    found = game_lists(mixed)["1-plan-1"]
    for game, ply, until, is_reversed in zip(*found.moments.columns(), strict=True):
        assert not shows(mixed, found.key, Turned(originals[game], is_reversed), ply + 1, until + 1)


def test_no_game_that_plays_a_one_move_plan_in_the_structure_is_missing(mixed, originals):
    plans = [plan for plan in mixed[0].plans if plan.plan.size() == 1]
    assert plans
    for game, first, last, is_reversed in zip(*mixed[0].moments.columns(), strict=True):
        played = Turned(originals[game], is_reversed)
        for plan in plans:
            plies = range(first, min(last + 1, played.start + len(played.moves)))
            assert game in plan.moments.columns().ids or not any(
                played.plays(str(plan), ply) for ply in plies
            )


def test_every_count_on_the_page_is_a_link_that_shows_its_lists_number(dossier):
    book = Book(dossier)
    text = book.dossier() + "".join(map(book.chapter, range(len(dossier))))
    links = re.findall(r'<a class="count" href="#list=([^"]+)"[^>]*>([\d,]+)(?: games?)?</a>', text)
    assert len(links) > 50
    assert [key for key, shown in links if int(shown.replace(",", "")) != book.lists[key].games] == []
    unlinked = re.sub(r"<a .*?</a>|<[^>]*>|over [\d,]+ (test )?games", "", text)
    assert re.findall(r"[1-9][\d,]* games?", unlinked) == []


def test_a_saved_atlas_keeps_its_games_and_leaves_none_of_the_one_before(mixed, dossier, tmp_path):
    write_atlas(dossier, tmp_path / "book")
    write_atlas(mixed, tmp_path / "book")
    assert len(list((tmp_path / "book/games").glob("*.js"))) == len(mixed)
    write_atlas(tabiya.read_atlas(tmp_path / "book"), tmp_path / "copy")
    for name in ("atlas.html", f"games/{mixed[0].moments.id}.js"):
        assert (tmp_path / "copy" / name).read_bytes() == (tmp_path / "book" / name).read_bytes()


def test_the_command_writes_all_of_a_list_from_the_right_games_only(mixed, career, originals, cli, tmp_path):
    mixed.save(tmp_path / "atlas.json")
    plan = mixed[0].plans[0]
    assert (
        cli("atlas-games", "atlas.json", "1-plan-1", career, "-o", "plan.pgn", "--json")["games"]
        == plan.games
    )
    written, (ids, plies, *_) = games_in((tmp_path / "plan.pgn").read_text("utf-8")), plan.moments.columns()
    assert [(list(game.mainline_moves()), int(game.headers["AtlasPly"])) for game in written] == [
        (list(originals[game].mainline_moves()), ply) for game, ply in zip(ids, plies, strict=True)
    ]
    (tmp_path / "other.pgn").write_text("1. e4 e5 *\n\n" + career.read_text("utf-8"), "utf-8")
    refusal = cli("atlas-games", "atlas.json", "1", "other.pgn", "-o", "wrong.pgn", status=1).output
    assert "not the atlas's games" in refusal and not (tmp_path / "wrong.pgn").exists()
    assert "1-plan-1" in cli("atlas-games", "atlas.json", "1-plans-1", career, "-o", "x.pgn", status=1).output
