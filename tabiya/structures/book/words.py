"""An atlas's figures as a coach would say them."""

from collections.abc import Sequence

import chess

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.phrases import statement
from tabiya.ccas.relations.words import joined
from tabiya.datasets import attributes
from tabiya.structures.atlas import Atlas
from tabiya.structures.chapters import Share, SideScore, Structure, StructurePlan

NO_SCORES = "There are no scores, since the games were chosen by their result."


def percent(share: float) -> str:
    """A whole number, but with a decimal below 10%."""
    if 0 < share < 0.0005:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def signed(difference: float) -> str:
    """A difference between two scores, in percentage points."""
    return f"{100 * difference:+.1f}".replace("-0.0", "+0.0").replace("-", "−")


def pawns(pattern: Pattern, fen: str | None = None) -> str:
    """Such as "White has pawns on d4 and e3 (or e2), and no c-pawn. Black has a pawn on d5."

    Of a pawn's possible squares, the one that it has in ``fen`` comes first.
    """
    board = chess.Board(fen)
    return " ".join(filter(None, (_pawns_of(colour, pattern, board) for colour in chess.COLORS)))


def _pawns_of(colour: chess.Color, pattern: Pattern, board: chess.Board) -> str:
    side, usual = chess.COLOR_NAMES[colour], board.pieces(chess.PAWN, colour)
    placed, missing, sentences = [], [], []
    for selector in pattern.selectors:
        if selector.attribute[0] != side[0]:
            continue
        choices = [chess.SquareSet(attributes.placed(selector.attribute, value)) for value in selector.values]
        choices.sort(key=lambda squares: not squares.issubset(usual))
        first, *others = (list(map(chess.square_name, squares)) for squares in choices)
        if selector.says_absent:
            missing.append(f"{selector.attribute[1]}-pawn")
        elif selector.negated or not all(choices):
            sentences.append(statement(selector) + ".")
        elif others:
            alternatives = joined([joined(names, "and") for names in others], "or")
            placed.append(f"{joined(first, 'and')} (or {alternatives})")
        else:
            placed += first
    has = []
    if placed:
        has.append(f"{'pawns' if len(placed) > 1 else 'a pawn'} on {joined(placed, 'and')}")
    if missing:
        has.append(f"no {joined(missing, 'or')}")
    if has:
        sentences.insert(0, f"{side.title()} has {', and '.join(has)}.")
    return " ".join(sentences)


def open_files(pattern: Pattern) -> str:
    """Such as "The d-file is open; Black has the half-open c-file." Empty if the pattern fixes none."""
    gone = {selector.attribute[:2] for selector in pattern.selectors if selector.says_absent}
    fixed = {selector.attribute[:2] for selector in pattern.selectors}
    clauses = []
    if files := [file for file in chess.FILE_NAMES if {f"w{file}", f"b{file}"} <= gone]:
        clauses.append(f"the {_files(files)} {'are' if len(files) > 1 else 'is'} open")
    for side, ours, theirs in (("White", "w", "b"), ("Black", "b", "w")):
        if files := [
            file for file in chess.FILE_NAMES if ours + file in gone and theirs + file in fixed - gone
        ]:
            clauses.append(f"{side} has the half-open {_files(files)}")
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}." if clauses else ""


def _files(letters: Sequence[str]) -> str:
    return joined([f"{letter}-" for letter in letters], "and") + ("files" if len(letters) > 1 else "file")


def shares(items: Sequence[Share]) -> str:
    """Such as "Slav (40%) and Catalan (21%)"."""
    return joined([f"{item.name} ({percent(item.share)})" for item in items], "and") if items else ""


def timing(plan: StructurePlan) -> str:
    if plan.first_move == plan.last_move:
        return f"about move {plan.first_move}"
    return f"about moves {plan.first_move} to {plan.last_move}"


def figures(score: SideScore, games: str = "games") -> str:
    """Such as "58% in 312 games, where 53% was expected: +5.0 (+1.2 to +8.8)"."""
    interval = score.excess.interval
    margin = f" ({signed(interval[0])} to {signed(interval[1])})" if interval else ""
    return (
        f"{score.score:.0%} in {score.games:,} {games}, where {score.expected:.0%} was expected: "
        f"{signed(score.excess.mean)}{margin}"
    )


def verdict(score: SideScore) -> str:
    """What may be said of a score, given how many are tested."""
    way = "better" if score.excess.mean > 0 else "worse"
    if score.is_significant:
        return f"Clearly {way} than expected"
    low, high = score.excess.interval or (0, 0)
    return "No clear difference" if low <= 0 <= high else f"Perhaps {way}, but it may be chance"


def plan_score(plan: StructurePlan) -> str:
    if plan.score is None:
        return "Too few games to say how it scores."
    return f"Scores {figures(plan.score, 'test games')}. {verdict(plan.score)}."


def whose(atlas: Atlas, structure: Structure, side: str) -> str:
    """Such as "White's". In a player's atlas it is the player's or the opponent's, who have both colours."""
    if atlas.player is None or structure.player_side is None:
        return f"{side.title()}’s"
    return f"{atlas.player.name}’s" if side == structure.player_side else "The opponent’s"


def player_colours(atlas: Atlas, structure: Structure) -> str:
    """Which pawns are the player's, and in how many games with each colour. Empty without a player."""
    if atlas.player is None or structure.player_side is None:
        return ""
    side, turned = structure.player_side, structure.reversed_games
    has = f"{atlas.player.name} has the diagram’s {side} pawns"
    if not turned:
        return f"{has}, always as {side.title()}."
    other = "Black" if side == "white" else "White"
    return (
        f"{has}: as {side.title()} in {structure.games - turned:,} of the games, "
        f"and as {other}, with the colours reversed, in {turned:,}."
    )


def results(atlas: Atlas, structure: Structure) -> str:
    """White's wins, draws and losses, or in a player's atlas the player's."""
    if atlas.chosen_by_result:
        return NO_SCORES
    wins, draws, losses = structure.results[::-1] if structure.player_side == "black" else structure.results
    who = atlas.player.name if atlas.player else "White"
    return f"{who} wins {wins:,}, draws {draws:,} and loses {losses:,}."


def structure_score(atlas: Atlas, structure: Structure) -> str:
    if structure.score is None:
        return ""
    who = atlas.player.name if atlas.player else "White"
    return f"{who} scores {figures(structure.score)}. {verdict(structure.score)}."


def title(atlas: Atlas) -> str:
    return f"The pawn structures of {atlas.player.name}" if atlas.player else "An atlas of pawn structures"
