"""The diagrams of a chapter, and how a page is told to draw them."""

from collections.abc import Mapping

import chess

from tabiya.structures.chapter_parts import Ending, Exchange, TypicalCombination
from tabiya.structures.chapters import Structure
from tabiya.structures.variants import Variant
from tabiya.views.boards import Arrow, Diagram
from tabiya.views.games import arrow_code


def attributes(diagram: Diagram) -> dict[str, str | None]:
    """A diagram as the attributes from which ``drawDiagrams`` in ``chapter.js`` draws it."""
    arrows = list(map(arrow_code, diagram.arrows))
    pale = diagram.context | dict(diagram.possible)
    return {
        "data-fen": _placement(diagram.pieces),
        "data-pale": _placement(pale) if pale else None,
        "data-arrows": " ".join(dict.fromkeys(arrows)) or None,
        "data-marked": " ".join(map(chess.square_name, sorted(diagram.marked))) or None,
    }


def _placement(pieces: Mapping[chess.Square, chess.Piece]) -> str:
    board = chess.BaseBoard.empty()
    board.set_piece_map(pieces)
    return board.board_fen()


def pawns(fen: str | None) -> Diagram:
    pieces = chess.Board(fen).piece_map()
    return Diagram({square: piece for square, piece in pieces.items() if piece.piece_type == chess.PAWN})


def main_plans(structure: Structure, most: int) -> Diagram:
    """The first ``most`` plans of each side, on the structure's pawns. A pawn is where its route begins."""
    plans = [plan for side in ("white", "black") for plan in structure.plans.of(side)[:most]]
    diagram, steps = structure.diagram(plans), [plan.plan.steps[0] for plan in plans]
    origins = {step.origin for step in steps}
    for step in steps:
        if step.piece == chess.PAWN and step.origin is not None and step.origin not in diagram.pieces:
            for square in {leg.target for leg in step.legs if not leg.capture} - origins:
                if diagram.pieces.get(square) == chess.Piece(chess.PAWN, step.colour):
                    diagram.pieces[step.origin] = diagram.pieces.pop(square)
    return diagram


def variant(structure: Structure, form: Variant) -> Diagram:
    """Its pawns. Those on the centre files that the chapter's own diagram lacks are marked."""
    usual, own = structure.diagram().pieces, pawns(form.fen).pieces
    files = {selector.attribute[:2] for selector in form.pattern.selectors} if form.pattern else set()
    marked = {
        square
        for square, pawn in own.items()
        if usual.get(square) != pawn and "bw"[pawn.color] + chess.square_name(square)[0] in files
    }
    return Diagram(own, marked=marked)


def placements(structure: Structure, side: str) -> Diagram:
    """One side's pieces where they belong, among the pawns. Of two on one square, the commoner is shown."""
    diagram = structure.diagram()
    for placed in sorted(structure.placements, key=lambda placed: placed.games):
        if placed.side == side:
            letter = placed.piece if side == "white" else placed.piece.lower()
            diagram.pieces[chess.parse_square(placed.square)] = chess.Piece.from_symbol(letter)
    return diagram


def combination(blow: TypicalCombination) -> Diagram:
    """Its example, with an arrow for the first move."""
    moves = map(chess.Move.from_uci, blow.line[:1])
    arrows = [Arrow(move.from_square, move.to_square, "red") for move in moves]
    return Diagram(chess.Board(blow.fen).piece_map(), arrows=arrows)


def exchange(trade: Exchange) -> Diagram:
    """Its typical position, with an arrow for the capture."""
    board, step = chess.Board(trade.fen), trade.move.steps[0]
    target = step.legs[0].target
    takers = board.attackers(step.colour, target) & board.pieces(step.piece, step.colour)
    arrows = [Arrow(square, target, "red") for square in takers if square in step.origins()]
    return Diagram(board.piece_map(), arrows=arrows[:1])


def ending(kind: Ending) -> Diagram:
    return Diagram(chess.Board(kind.fen).piece_map())
