"""The facts of a line, and the matching of combinations, by python-chess and brute force."""

from functools import cache

import chess

from tabiya.ccas.combinations import fact_kernel as verbs
from tabiya.ccas.combinations.match_kernel import CAN_BE_TAKEN
from tabiya.ccas.combinations.notation import kind_of, roles_of

WORTH = dict(zip(chess.PIECE_TYPES, (1, 3, 3, 5, 9, 100), strict=True))


def without(board, *squares):
    rest = chess.BaseBoard(None)
    rest.set_piece_map({at: piece for at, piece in board.piece_map().items() if at not in squares})
    return rest


def worth(board, square):
    return WORTH.get(board.piece_type_at(square), 0)


def exchange(board, origin, target):
    """What going there wins, if each side may then take with its cheapest piece, pinned or not."""
    after = chess.BaseBoard.copy(board)
    after.set_piece_at(target, piece := after.remove_piece_at(origin))
    takers = sorted(after.attackers(not piece.color, target), key=after.piece_type_at)
    return worth(board, target) - (max(exchange(after, takers[0], target), 0) if takers else 0)


def enemies_attacked(board, square):
    return set(board.attacks(square) & board.occupied_co[not board.color_at(square)])


def attackers(board, square):
    return set(board.attackers(not board.color_at(square), square))


def threats(board, square):
    targets = enemies_attacked(board, square)
    return {at for at in targets if worth(board, at) == 100 or exchange(board, square, at) > 0}


def is_threatened(board, square):
    return any(square in threats(board, at) for at in attackers(board, square))


def beyond(board, square, *lifted):
    return set(without(board, *lifted).attacks(square) - board.attacks(square))


def shielded(board, square, enemies):
    behind = {at for enemy in enemies for at in beyond(board, enemy, square)}
    own = (at for at in behind if board.color_at(at) == board.color_at(square))
    return {at for at in own if worth(board, at) > worth(board, square)}


def pinned(board, square):
    def wants_to_leave(target):
        prey = [at for at in threats(board, target) if at != square and worth(board, at) > 1]
        return prey or (worth(board, target) > 1 and is_threatened(board, target))

    return {
        at for at in enemies_attacked(board, square) if shielded(board, at, [square]) and wants_to_leave(at)
    }


def is_trapped(board, square):
    targets = board.attacks(square) - board.occupied_co[board.color_at(square)]
    is_lost = 1 < worth(board, square) < 100 and is_threatened(board, square)
    return is_lost and all(exchange(board, square, target) < 0 for target in targets)


def flights(board, king, opposed_by):
    """Where the king could step, if only these pieces opposed it."""
    free, rest = board.attacks(king) - board.occupied_co[board.color_at(king)], without(board, king)
    return {at for at in free if not any(at in rest.attacks(enemy) for enemy in opposed_by)}


def of_board(board, square):
    """For each verb that needs no move, the squares of which it holds."""
    colour, others = board.color_at(square), set(board.piece_map()) - {square}
    king, file = board.king(not colour), chess.square_file
    checkers = attackers(board, king)
    is_so = {
        verbs.CHECKS: square in checkers,
        verbs.IS_MATED: square == board.king(board.turn) and board.is_checkmate(),
        verbs.IS_UNGUARDED: not without(board, *attackers(board, square)).attackers(colour, square),
        verbs.IS_SAFE: not is_threatened(board, square),
        verbs.IS_TRAPPED: is_trapped(board, square),
        verbs.IS_PAWN: board.piece_type_at(square) == chess.PAWN,
    }
    covers = flights(board, king, checkers) != flights(board, king, checkers | {square})
    related = {
        verbs.ATTACKS: enemies_attacked(board, square),
        verbs.GUARDS: set(without(board, king).attacks(square) & board.occupied_co[colour]),
        verbs.THREATENS: threats(board, square),
        verbs.OUTWEIGHS: {at for at in others if worth(board, at) < worth(board, square)},
        verbs.PINS: pinned(board, square),
        verbs.SHIELDS: shielded(board, square, attackers(board, square)),
        verbs.COVERS: {king} if covers else set(),
        verbs.CONFINES: {king} if flights(board, king, [square]) <= {square} else set(),
        verbs.TOUCHES: {at for at in others if chess.square_distance(at, square) == 1},
        verbs.SHARES_RANK: {at for at in others if at // 8 == square // 8},
        verbs.SHARES_FILE: {at for at in others if file(at) == file(square)},
        verbs.SHARES_DIAGONAL: {
            at for at in others if abs(at // 8 - square // 8) == abs(file(at) - file(square))
        },
        verbs.FACES: {at for at in others if (file(at) - file(king)) * (file(square) - file(king)) < 0},
    }
    return related | {verb: {square} if holds else set() for verb, holds in is_so.items()}


class SlowLine:
    """A piece is known by its square at the start. Lists have an entry for each ply, from 0."""

    def __init__(self, board, moves):
        self.boards, self.moves, self.movers, self.victims = [board], [None, *moves], [None], [None]
        self.pieces = [{square: square for square in board.piece_map()}]  # by square
        self.facts = cache(self._facts)
        for move in moves:
            pieces, origin, target = dict(self.pieces[-1]), move.from_square, move.to_square
            self.victims.append(pieces.pop(target ^ 8 if board.is_en_passant(move) else target, None))
            pieces[target] = pieces.pop(origin)
            if board.is_castling(move):
                pieces[(origin + target) // 2] = pieces.pop(origin + 3 if target > origin else origin - 4)
            board = board.copy(stack=False)
            board.push(move)
            self.boards.append(board)
            self.pieces.append(pieces)
            self.movers.append(pieces[target])

    def square(self, ply, piece):
        return next((at for at, other in self.pieces[ply].items() if other == piece), None)

    def _facts(self, ply, piece):
        """For each verb, the pieces of which it holds."""
        found = {verb: set() for verb in range(verbs.MOVES, verbs.IS_ON)}
        if (square := self.square(ply, piece)) is None:
            return found
        for verb, squares in of_board(self.boards[ply], square).items():
            found[verb] = {self.pieces[ply][at] for at in squares}
        return found | self._of_move(ply) if piece == self.movers[ply] else found

    def _of_move(self, ply):
        before, board, move = self.boards[ply - 1], self.boards[ply], self.moves[ply]
        mover, pieces, target = self.movers[ply], self.pieces[ply], move.to_square
        path = {*chess.SquareSet.between(move.from_square, target), target}
        earlier = [at for at in (ply - 2, ply - 1) if at > 0 and self.moves[at].from_square in path]
        cleared = chess.SquareSet(before.occupied & ~board.occupied)
        stayed = chess.SquareSet(before.occupied_co[before.turn] & board.occupied_co[before.turn])
        opened = {at: beyond(before, at, *cleared) & threats(board, at) for at in stayed}
        aimed = [] if before.piece_at(target) else [at for at in pieces if target in board.attacks(at)]
        return {
            verbs.MOVES: {mover},
            verbs.CAPTURES: {mover} if before.is_capture(move) else set(),
            verbs.PROMOTES: {mover} if move.promotion else set(),
            verbs.TAKES: {self.victims[ply]} - {None},
            verbs.CROSSES: {self.movers[at] for at in earlier} - {mover},
            verbs.UNCOVERS: {pieces[at] for at in opened if any(worth(board, to) > 1 for to in opened[at])},
            verbs.BLOCKS: {pieces[at] for at in aimed if beyond(board, at, target) & set(pieces)},
        }

    def _is_newly_threatened(self, ply, square):
        return is_threatened(self.boards[ply], square) and not is_threatened(self.boards[ply - 1], square)

    def is_forced(self, ply):
        if ply < 2:
            return ply == 1 and self.boards[0].is_check()
        takes_back = self.victims[ply] == self.movers[ply - 1]
        flees = self._is_newly_threatened(ply - 1, self.moves[ply].from_square)
        return self.boards[ply - 1].is_check() or takes_back or flees

    def is_unprovoked(self, ply):
        if ply < 2:
            return ply == 1
        board = self.boards[ply - 1]
        own = chess.SquareSet(board.occupied_co[board.turn])
        return not (
            board.is_check()
            or self.victims[ply - 1] is not None
            or self.moves[ply - 1].promotion
            or self.victims[ply] == self.movers[ply - 1]
            or any(self._is_newly_threatened(ply - 1, square) for square in own)
        )

    def _holds(self, fact, first, cast):
        ply, piece = first + fact.step - 1, cast.get(fact.subject)
        if fact.verb in (verbs.FORCED, verbs.UNPROVOKED):
            return (self.is_forced if fact.verb == verbs.FORCED else self.is_unprovoked)(ply)
        if fact.verb == CAN_BE_TAKEN:
            board, square = self.boards[ply], self.square(ply, piece)
            takers = [move.from_square for move in board.legal_moves if move.to_square == square]
            return any(exchange(board, taker, square) > 0 for taker in takers)
        if fact.verb == verbs.IS_ON:
            squares = chess.SquareSet(fact.argument)
            seen = squares if self.boards[first - 1].turn else squares.mirror()
            return self.square(ply, piece) in list(seen)
        return cast.get(fact.object, piece) in self.facts(ply, piece)[fact.verb]

    def casts(self, combination, first):
        """Every way to give its roles to different pieces, so that its facts hold. It need not win."""
        player, plies = self.boards[first - 1].turn, range(first - 1, first + combination.length)
        if plies[-1] >= len(self.boards) or combination.side == chess.COLOR_NAMES[not player]:
            return []
        casts = [{}]
        for role in roles_of(combination.facts):
            fitting = {
                piece
                for ply in plies
                for at, piece in self.pieces[ply].items()
                if self.boards[ply].color_at(at) == (player == role.isupper())
                and kind_of(role) in (None, self.boards[ply].piece_type_at(at))
            }
            wider = (cast | {role: piece} for cast in casts for piece in fitting - set(cast.values()))
            casts = [
                cast
                for cast in wider
                if all(
                    self._holds(fact, first, cast) != fact.denied
                    for fact in combination.facts
                    if set(fact.roles) <= set(cast)
                )
            ]
        return casts
