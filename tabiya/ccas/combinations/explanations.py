"""Explaining a win: from the move that pays, back through the reasons why it worked.

Each move of the winner is asked the same questions. What does it force? How was its way opened? Why can it
not be taken back? Why was the loss not avoided? An answer is a few facts about the pieces that play a part.
"""

from collections.abc import Iterator
from typing import NamedTuple

import chess

from tabiya.ccas.combinations import fact_kernel as verbs
from tabiya.ccas.combinations.lines import Line
from tabiya.ccas.combinations.notation import PLACES

_LINES = (verbs.SHARES_RANK, verbs.SHARES_FILE, verbs.SHARES_DIAGONAL)


class Part(NamedTuple):
    """A piece, with a word for the part that it plays. The word begins with a capital for the winner's."""

    piece: int
    word: str


class Observed(NamedTuple):
    """A fact about real pieces, at a ply of their line."""

    ply: int
    verb: int
    subject: Part | None = None
    object: Part | None = None
    denied: bool = False
    argument: int = 0  # the squares of `IS_ON`, or the kind of `IS_KIND`


class MoveReason(NamedTuple):
    """Facts that answer one question. A plain one, such as a single threat, is no motif by itself."""

    first: int  # the plies of the first and last moves that it speaks of
    last: int
    facts: tuple[Observed, ...]
    is_plain: bool = False

    def and_also(self, *facts: Observed) -> "MoveReason":
        return MoveReason(self.first, self.last, self.facts + facts, self.is_plain)

    def plain(self, is_plain: bool = True) -> "MoveReason":
        return MoveReason(self.first, self.last, self.facts, is_plain)


class WinningMove:
    """One move of the side that wins, with the reasons for it."""

    def __init__(self, line: Line, ply: int) -> None:
        self.line, self.ply, self.side = line, ply, line.side(ply)
        self.mover = Part(line.mover(ply), "Mover")
        self.king = Part(line.king(1 - self.side), "king")
        taken = line.victim(ply)
        self.victim = None if taken is None else Part(taken, "victim")
        self.later_victim = line.victim(ply + 2) if ply + 2 <= line.length else None
        self.checkers = line.subjects(ply, verbs.CHECKS, self.side)
        self.moved = Observed(ply, verbs.MOVES, self.mover)
        self.action = Observed(ply, verbs.TAKES, self.mover, self.victim) if self.victim else self.moved
        self.is_mate = line.holds(ply, verbs.IS_MATED, self.king.piece)

    def reasons(self) -> Iterator[MoveReason]:
        yield from self.what_it_does()
        yield from self.what_it_threatens()
        yield from self.what_it_gives_up()
        yield from self.which_pins_count()
        if self.is_mate:
            yield from self.why_it_mates()
        if self.ply > 2:
            yield from self.how_the_way_opened()
        if self.victim:
            yield from self.why_it_is_safe(self.victim)
        if self.victim and self.ply > 2:
            yield from self.how_the_guards_went(self.victim)
            yield from self.why_the_victim_stayed(self.victim)

    def _now(self, *facts: Observed, with_reply: bool = False) -> MoveReason:
        return MoveReason(self.ply, self.ply + with_reply, facts)

    def _pawn_or_piece(self, part: Part) -> Observed:
        is_pawn = self.line.kind(self.ply - 1, part.piece) == chess.PAWN
        return Observed(self.ply - 1, verbs.IS_PAWN, part, denied=not is_pawn)

    def what_it_does(self) -> Iterator[MoveReason]:
        """It promotes, or gives check with one piece or two."""
        ply, mover = self.ply, self.mover
        if self.line.move(ply).promotion:
            yield self._now(Observed(ply, verbs.PROMOTES, mover))
        checks = []
        for piece in self.checkers:
            checker = mover if piece == mover.piece else Part(piece, "Uncovered")
            checks.append(Observed(ply, verbs.CHECKS, checker))
            is_uncovered = self.line.holds(ply, verbs.UNCOVERS, mover.piece, piece)  # a castling rook is not
            checks.append(Observed(ply, verbs.UNCOVERS, mover, checker) if is_uncovered else self.moved)
        if checks:
            yield self._now(*checks).plain(self.checkers == [mover.piece])

    def what_it_threatens(self) -> Iterator[MoveReason]:
        """The threats that the reply has to meet, or that are carried out after it."""
        line, ply, mover = self.line, self.ply, self.mover
        if ply == line.length:
            return
        for piece in line.objects(ply, verbs.UNCOVERS, mover.piece):
            if {self.king.piece, self.later_victim}.intersection(line.objects(ply, verbs.THREATENS, piece)):
                yield self._now(
                    Observed(ply, verbs.UNCOVERS, mover, Part(piece, "Uncovered")), with_reply=True
                )
        targets = line.objects(ply, verbs.THREATENS, mover.piece)
        if self.later_victim is None or self.later_victim not in targets:
            return
        target = Part(self.later_victim, "target")
        threat = self._now(self.moved, Observed(ply, verbs.THREATENS, mover, target), with_reply=True)
        yield threat.plain()
        targets.remove(target.piece)
        if targets and line.holds(ply, verbs.IS_SAFE, mover.piece):
            other = Part(max(targets, key=lambda piece: line.kind(ply, piece)), "other target")
            yield threat.and_also(
                Observed(ply, verbs.THREATENS, mover, other),
                Observed(ply, verbs.IS_SAFE, mover),
                *map(self._pawn_or_piece, (target, other)),
            )

    def what_it_gives_up(self) -> Iterator[MoveReason]:
        """The mover is taken, and has had less in return."""
        line, ply, mover = self.line, self.ply, self.mover
        if (
            ply == line.length
            or line.victim(ply + 1) != mover.piece
            or line.holds(ply, verbs.IS_SAFE, mover.piece)
        ):
            return
        offered = Observed(ply, verbs.IS_SAFE, mover, denied=True)
        taken = Observed(ply + 1, verbs.TAKES, Part(line.mover(ply + 1), "taker"), mover)
        if not self.victim:
            yield self._now(
                self.moved, Observed(ply, verbs.CAPTURES, mover, denied=True), offered, taken, with_reply=True
            )
        elif line.holds(ply - 1, verbs.OUTWEIGHS, mover.piece, self.victim.piece):
            dearer = Observed(ply - 1, verbs.OUTWEIGHS, mover, self.victim)
            yield self._now(dearer, self.action, offered, taken, with_reply=True)

    def which_pins_count(self) -> Iterator[MoveReason]:
        """A line keeps a piece from leaving in time, or from taking the mover. It may not leave its king."""
        line, ply = self.line, self.ply
        for pinner in line.subjects(ply, verbs.PINS, self.side):
            for piece in line.objects(ply, verbs.PINS, pinner):
                if piece == self.later_victim or line.holds(ply, verbs.ATTACKS, piece, self.mover.piece):
                    pinned = Part(piece, "pinned")
                    behind = max(line.objects(ply, verbs.SHIELDS, piece), key=lambda it: line.kind(ply, it))
                    shielded = Part(behind, "shielded")
                    yield self._now(
                        Observed(ply, verbs.PINS, Part(pinner, "Pinner"), pinned),
                        Observed(ply, verbs.SHIELDS, pinned, shielded),
                        Observed(ply, verbs.IS_KIND, shielded, argument=line.kind(ply, behind)),
                    )
                    return

    def _stays(self, victim: Part) -> Observed:
        return Observed(self.ply - 1, verbs.MOVES, victim, denied=True)

    def _mover_at(self, ply: int) -> Part:
        return Part(self.line.mover(ply), "replier" if ply == self.ply - 1 else "Earlier")

    def _brought_about(self, ply: int, *facts: Observed, is_plain: bool = False) -> Iterator[MoveReason]:
        """A reason that rests on one of the last two half-moves. A reply counts only if it was forced."""
        line, first = self.line, self.ply - 2
        reason = MoveReason(first, self.ply, facts, is_plain)
        if ply == first:
            yield reason
        elif line.is_forced(ply):
            yield (reason := reason.and_also(Observed(ply, verbs.FORCED)))
            replier, earlier = self._mover_at(ply), self._mover_at(first)
            came = Observed(first, verbs.MOVES, earlier)
            if line.victim(ply) == earlier.piece:
                is_trade = is_plain and self.action in facts and bool(self.victim)
                yield reason.and_also(came, Observed(ply, verbs.TAKES, replier, earlier)).plain(is_trade)
            elif line.holds(first, verbs.THREATENS, earlier.piece, replier.piece):
                threat = Observed(first, verbs.THREATENS, earlier, replier)
                yield reason.and_also(came, threat)

    def _through_its_square(self, earlier: int, other: Part) -> Iterator[MoveReason]:
        """The mover crosses the square that another piece left. Its own side's piece opened a line.

        That explains a capture only if the victim was there all along, and did not come to be taken.
        """
        ply, mover, victim = self.ply, self.mover, self.victim
        facts = [Observed(earlier, verbs.MOVES, other), Observed(ply, verbs.CROSSES, mover, other)]
        facts.append(self.action if victim else Observed(ply, verbs.CAPTURES, mover, denied=True))
        if victim and earlier == ply - 2:
            if self.line.mover(ply - 1) == victim.piece:
                return
            facts.append(self._stays(victim))
        yield from self._brought_about(earlier, *facts)

    def how_the_way_opened(self) -> Iterator[MoveReason]:
        """A piece left the mover's path, or the mover's target came to where it is attacked."""
        line, ply, mover = self.line, self.ply, self.mover
        crossed = line.objects(ply, verbs.CROSSES, mover.piece)
        for earlier in (ply - 2, ply - 1):
            other = self._mover_at(earlier)
            came = Observed(earlier, verbs.MOVES, other)
            if other.piece in crossed:
                yield from self._through_its_square(earlier, other)
            if self.victim and other.piece == self.victim.piece:
                yield from self._brought_about(earlier, came, self.action, is_plain=True)
            elif other.piece == self.king.piece and mover.piece in self.checkers:
                is_king = Observed(ply, verbs.IS_KIND, other, argument=chess.KING)
                check = Observed(ply, verbs.CHECKS, mover)
                for reason in self._brought_about(earlier, came, is_king, check, is_plain=True):
                    yield reason.and_also(self.moved)

    def why_it_is_safe(self, victim: Part) -> Iterator[MoveReason]:
        """The victim is dearer than its taker, or has no guard. If nothing provoked that, the trace ends."""
        line, ply = self.line, self.ply
        if line.holds(ply - 1, verbs.OUTWEIGHS, victim.piece, self.mover.piece):
            yield self._now(Observed(ply - 1, verbs.OUTWEIGHS, victim, self.mover), self.action).plain()
        if line.holds(ply - 1, verbs.IS_UNGUARDED, victim.piece):
            unguarded = self._now(Observed(ply - 1, verbs.IS_UNGUARDED, victim), self.action)
            yield unguarded.plain()
            if line.is_unprovoked(ply - 1) and (is_piece := self._pawn_or_piece(victim)).denied:
                yield unguarded.and_also(Observed(ply - 1, verbs.UNPROVOKED), is_piece)

    def how_the_guards_went(self, victim: Part) -> Iterator[MoveReason]:
        """A guard of the victim moved away, was taken, or had its line cut."""
        line, ply = self.line, self.ply
        if line.mover(ply - 1) == victim.piece:
            return
        for earlier in (ply - 2, ply - 1):
            other = self._mover_at(earlier)
            for piece in line.subjects(earlier - 1, verbs.GUARDS, 1 - self.side, victim.piece):
                if line.holds(earlier, verbs.GUARDS, piece, victim.piece):
                    continue
                guard = other if piece == other.piece else Part(piece, "guard")
                guarded = Observed(earlier - 1, verbs.GUARDS, guard, victim)
                ended = guarded._replace(ply=earlier, denied=True)
                if piece == other.piece:
                    cause = [Observed(earlier, verbs.MOVES, guard), ended]
                elif piece == line.victim(earlier):
                    cause = [Observed(earlier, verbs.TAKES, other, guard), self._stays(victim)]
                elif line.holds(earlier, verbs.BLOCKS, other.piece, piece):
                    cause = [Observed(earlier, verbs.BLOCKS, other, guard), ended]
                else:
                    continue
                yield from self._brought_about(earlier, guarded, *cause, self.action)

    def why_the_victim_stayed(self, victim: Part) -> Iterator[MoveReason]:
        """It had no safe move. Or it could have been taken before, and the reply had other work to do."""
        line, ply = self.line, self.ply
        if line.holds(ply - 2, verbs.IS_TRAPPED, victim.piece):
            yield MoveReason(ply - 2, ply, (Observed(ply - 2, verbs.IS_TRAPPED, victim), self.action))
        stayed = line.mover(ply - 1) != victim.piece and line.is_forced(ply - 1)
        if stayed and line.holds(ply - 3, verbs.ATTACKS, self.mover.piece, victim.piece):
            attacked = Observed(ply - 3, verbs.ATTACKS, self.mover, victim)
            delayed = MoveReason(
                ply - 2, ply, (attacked, Observed(ply - 1, verbs.FORCED), self._stays(victim), self.action)
            )
            yield delayed.plain()
            if line.holds(ply - 3, verbs.CAPTURES, victim.piece):
                yield delayed.and_also(Observed(ply - 3, verbs.CAPTURES, victim))

    def why_it_mates(self) -> Iterator[MoveReason]:
        """What checks, from where, and what takes each square from the king."""
        line, ply, king = self.line, self.ply, self.king
        checker = self.mover if self.mover.piece in self.checkers else Part(self.checkers[0], "Uncovered")
        mate = self._now(Observed(ply, verbs.CHECKS, checker), Observed(ply, verbs.IS_MATED, king))
        touches = line.holds(ply, verbs.TOUCHES, checker.piece, king.piece)
        square = (line.square(ply, king.piece) or 0) ^ 56 * self.side
        distance = Observed(ply, verbs.TOUCHES, checker, king, not touches)
        circumstances = [
            distance,
            *(
                Observed(ply, verbs.IS_ON, king, argument=place)
                for place in PLACES.values()
                if place >> square & 1
            ),
            *(
                Observed(ply, verb, checker, king)
                for verb in _LINES
                if line.holds(ply, verb, checker.piece, king.piece)
            ),
        ]
        yield from (mate.and_also(fact).plain() for fact in circumstances)
        if line.holds(ply, verbs.CONFINES, checker.piece, king.piece):
            yield mate.and_also(Observed(ply, verbs.CONFINES, checker, king), distance)
            return  # at most the checker needs a guard, and any will do
        for piece in line.subjects(ply, verbs.COVERS, self.side, king.piece):
            kind = line.kind(ply, piece)
            helper = Part(piece, f"Helper {kind}")
            is_kind = Observed(ply, verbs.IS_KIND, helper, argument=kind)
            yield (covers := mate.and_also(Observed(ply, verbs.COVERS, helper, king), is_kind))
            if touches and line.holds(ply, verbs.GUARDS, piece, checker.piece):
                yield covers.and_also(Observed(ply, verbs.GUARDS, helper, checker))
            if line.holds(ply, verbs.TOUCHES, piece, king.piece):
                yield covers.and_also(Observed(ply, verbs.TOUCHES, helper, king))
            elif not touches and kind == line.kind(ply, checker.piece):
                faces = line.holds(ply, verbs.FACES, piece, checker.piece)
                yield covers.and_also(
                    Observed(ply, verbs.FACES, helper, checker, not faces), is_kind._replace(subject=checker)
                )
