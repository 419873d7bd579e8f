% ---- The library, continued: what the move that led to the position has done. Side made it, and patterns are
% written as if Side were White. None of these holds in a bare FEN, which has no such move, and none looks at a later
% move of the game: a tactic holds at its first move, if a small search shows that it wins by force.

% Side has just captured and can be taken back, at once or after a check in between.
concept(mid_exchange(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.takes=bP|bN|bB|bR|bQ] & [move.attacked_by!=-]').
concept(mid_exchange(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[reply.takes=bP|bN|bB|bR|bQ] & [reply.attacked_by!=-] & [move.checks=yes] & [move.takes=-]').
title(mid_exchange(_), "in mid-exchange").

% Side has just taken a pawn, and can be taken back.
concept(pawn_exchange(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.takes=bP] & [move.attacked_by!=-] & [move.recaptures=no]').
title(pawn_exchange(_), "pawn exchange under way").

% Side's bishop has just captured, and can be taken back.
concept(bishop_en_prise(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wB] & [move.takes!=-] & [move.attacked_by!=-]').
title(bishop_en_prise(_), "bishop exchange under way").

% The piece that moved threatens two pieces, and wins one of them.
concept(fork(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x is no pawn, y is no pawn; 1. X moves, X threatens x, X threatens y; 1... any move; 2. X takes y; wins by force').
concept(fork(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x is no pawn, y is no pawn; 1. X moves, X is safe, X threatens x, X threatens y; 1... y captures; 2. Y takes y; wins by force').
concept(fork(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x is no pawn, y is no pawn; 1. X moves, X threatens x, X threatens y; 1... any move; 2. X does not move; 2... any move; 3. X takes y; wins by force').

% A pinned piece is won, or the piece behind it; or the move wins because a pinned piece may not take back.
concept(pin(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x is safe, x is no pawn; 1. X moves, X pins x; 1... any move; 2. X takes x; wins by force').
concept(pin(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x is safe, x is no pawn; 1. X moves, X pins x; 1... any move; 2. Y takes x; wins by force').
concept(pin(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x is safe, x is no pawn; 1. X moves, X pins x, x shields y; 1... x moves; 2. X takes y; wins by force').
concept(pin(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x is safe, x is no pawn; 1. X moves, X attacks x, Y pins x; 1... any move; 2. X takes x; wins by force').
concept(pin(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x is safe, x is no pawn; 1. X moves, X attacks x, Y pins x; 1... any move; 2. Y takes x; wins by force').
concept(pin(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: 1. X moves, X cannot be taken, Y pins x, x shields k, x threatens X; wins by force').
concept(pin(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given X outweighs z; 1. X takes z, Y pins x, x shields q, x threatens X; wins by force').

% A threatened piece has to step aside, and a piece behind it, which is worth no more, is won.
concept(skewer(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given y is no pawn, y does not outweigh x; 1. X moves, X threatens x, X does not attack y; 1... x moves; 2. X takes y, X crosses x; wins by force').

% The move uncovers a check or a threat by another piece, and one of the two pieces wins something.
concept(discovered_attack(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: 1. X uncovers Y, Y checks; wins by force').
concept(discovered_attack(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given y is no pawn; 1. X uncovers Y, Y threatens y; 1... any move; 2. Y takes y; wins by force').
concept(discovered_attack(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given y is no pawn; 1. X uncovers Y, Y threatens y; 1... y captures; 2. Z takes y; wins by force').
concept(discovered_attack(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given y is no pawn; 1. X uncovers Y, Y threatens y; 1... any move; 2. any move; 2... any move; 3. Y takes y; wins by force').
concept(discovered_attack(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: 1. X uncovers Y, X threatens x; 1... any move; 2. X takes x; wins by force').
concept(discovered_attack(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given X outweighs x; 1. X takes x, X uncovers Y, X can be taken; wins by force').

% A guard is drawn away, by a capture or a check, and what it guarded is won, or mate follows.
concept(deflection(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.trade=-|down|even] & [move.uncovers!=bK]'),
    combination(Q, 'White: given x guards y, y is safe; 1. X moves, x attacks X; 1... x takes X, x does not guard y; 2. Y takes y; wins by force').
concept(deflection(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.trade=-|down|even] & [move.uncovers!=bK]'),
    combination(Q, 'White: given x guards y, y is safe; 1. X moves, X checks; 1... x moves, x does not guard y; 2. Y takes y; wins by force').
concept(deflection(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.trade=-|down|even] & [move.uncovers!=bK]'),
    combination(Q, 'White: given x is no pawn; 1. X moves, X can be taken, x attacks X; 1... x takes X, x does not touch k; 2. Y checks, k is mated, Y does not take x, Y does not cross x, Y does not cross X; wins by force').

% A capture lures the king into a check that wins, or lures a piece to a square where a check wins it.
concept(attraction(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.trade=-|down|even]'),
    combination(Q, 'White: 1. X moves, k attacks X; 1... k takes X; 2. Y checks; wins by force').
concept(attraction(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.trade=-|down|even]'),
    combination(Q, 'White: given x is no pawn; 1. X moves, x attacks X; 1... x takes X; 2. Y checks, Y threatens x; 2... x does not move; 3. Y takes x; wins by force').
concept(attraction(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.trade=-|down|even]'),
    combination(Q, 'White: given x is no pawn; 1. X moves, x attacks X; 1... x takes X; 2. Y checks, Y uncovers Z; 2... x does not move; 3. Z takes x; wins by force').

% A guard is exchanged, or taken at a loss, and what it guarded is won.
concept(removing_the_defender(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.trade=down|even]'),
    combination(Q, 'White: given x guards y, y is safe; 1. X takes x, z attacks X; 1... z takes X; 2. Y takes y; wins by force').

% A piece comes between a guard and what it guards, by the move or by the forced reply, and that is won.
concept(interference(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x guards y, y is safe; 1. X blocks x, x does not guard y; 1... y does not move; 2. Y takes y; wins by force').
concept(interference(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: 1. X moves, X checks, x guards y, y is safe; 1... z blocks x, x does not guard y; 2. X takes y; wins by force').
concept(interference(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: 1. X moves, X checks, x guards y, y is safe; 1... z blocks x, x does not guard y; 2. Y takes y; wins by force').

% An offer, an exchange or a threat clears a square or a line, and another piece uses it to give a check that wins.
concept(clearance(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.trade=-|down|even] & [move.uncovers!=bK]'),
    combination(Q, 'White: given Y guards X; 1. X moves, x attacks X; 1... x takes X; 2. Y crosses X, Y takes nothing, Y checks; wins by force').
concept(clearance(Side), P) :- seen_by(P, Side, Q), pattern(Q, '[move.trade=-|down|even] & [move.uncovers!=bK]'),
    combination(Q, 'White: given Y guards X; 1. X moves, X does not check, X threatens x; 1... x moves; 2. Y crosses X, Y takes nothing, Y checks; wins by force').

% The piece that moved is guarded through the piece that takes it, and taking back wins.
concept(x_ray(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: 1. X moves, x attacks X, Y attacks x; 1... x takes X; 2. Y takes x, Y crosses x; wins by force').
title(x_ray(_), "x-ray").

% A forcing move comes before the expected recapture, and so wins something.
concept(in_between_move(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x captures, X attacks x; 1. X attacks x; 1... x does not move, forced; 2. X takes x; wins by force').
title(in_between_move(_), "in-between move").

% The move leaves an enemy piece under threat with no safe square, and it is won.
concept(trapped_piece(Side), P) :- seen_by(P, Side, Q),
    combination(Q, 'White: given x is not trapped; 1. x is trapped; 1... any move; 2. X takes x; wins by force').

% The move uncovers a check.
concept(discovered_check(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.uncovers=bK]').

% Two pieces give check at once.
concept(double_check(Side), P) :-
    concept(discovered_check(Side), P), seen_by(P, Side, Q), combination(Q, 'White: 1. X checks, Y checks').

% The move wins an unguarded piece, and is no recapture or fruit of its side's last move.
concept(hanging_piece_taken(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.takes=bN|bB|bR|bQ] & [move.trade=free] & [reply.takes=-|wP] & [prev.checks!=yes] & [prev.threatens!=bN|bB|bR|bQ]'),
    combination(Q, 'White: given x is unguarded, x is no pawn; 1. X takes x; wins by force').

% A piece can be taken, and has taken less than it costs. If it has taken nothing, the offer must win by force.
concept(sacrifice(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wN|wB|wR|wQ] & [move.trade=down] & [move.exchange=loses]'),
    combination(Q, 'White: 1. X captures, X can be taken').
concept(sacrifice(Side), P) :-
    seen_by(P, Side, Q), combination(Q, 'White: given X is no pawn; 1. X moves, X takes nothing, X can be taken; 1... any move; 2. any move; wins by force').

% A rook takes a minor piece, and can be taken back.
concept(exchange_sacrifice(Side), P) :-
    concept(sacrifice(Side), P), seen_by(P, Side, Q), pattern(Q, '[move.piece=wR] & [move.takes=bN|bB]').

% A bishop takes on h7 with check, unguarded, against a king on g8.
concept(greek_gift(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wB] & [move.on=h7] & [move.takes=bP] & [move.checks=yes] & [move.hanging=yes] & [bK=g8]').
title(greek_gift(_), "Greek gift").

% A pawn promotes.
concept(promotion(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wP] & [move.promotes=yes]').

% The move mates.
concept(checkmate(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wP|wN|wB|wR|wQ|wK] & [move.checks=yes] & [move.replies=0]').

% A rook or queen mates along the back rank, and the king's own pawns or pieces fill every square in front of it.
concept(back_rank_mate(Side), P) :-
    concept(checkmate(Side), P), opponent(Side, Other), square(King, _, Rank), relative_rank(Other, King, 1), piece(P, Other, king, King),
    forall(( distance(King, Square, 1), relative_rank(Other, Square, 2) ), piece(P, Other, _, Square)),
    square(From, _, Rank), member(Kind, [rook, queen]), attacker(P, Side, Kind, From, King).
title(back_rank_mate(_), "back-rank mate").

% A knight mates a king that its own men surround.
concept(smothered_mate(Side), P) :-
    concept(checkmate(Side), P),
    seen_by(P, Side, Q), pattern(Q, '[bK.free=0] & [bK.attacked_by=wN]').

% A rook next to the cornered king mates, guarded by a knight.
concept(arabian_mate(Side), P) :-
    concept(checkmate(Side), P),
    seen_by(P, Side, Q), pattern(Q, '[bK.edge=corner] & [move.piece=wR] & [move.king_distance=1] & [move.guarded_by=wN]').
title(arabian_mate(_), "Arabian mate").

% A rook or queen mates along the rim, while a knight covers the king's flights and its own man blocks the other.
concept(anastasia_mate(Side), P) :-
    concept(checkmate(Side), P),
    seen_by(P, Side, Q), pattern(Q, '[bK.edge=file] & [bK.covered_by=wN] & [bK.next_to=bP|bN|bB|bR|bQ] & [move.piece=wR|wQ] & [move.edge=file|corner] & [wN.king_distance=3] & [wN.edge=no]').
title(anastasia_mate(_), "Anastasia's mate").

% A rook next to the king mates, guarded by a knight that is also next to it, and that a pawn guards.
concept(hook_mate(Side), P) :-
    concept(checkmate(Side), P),
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wR] & [move.king_distance=1] & [move.guarded_by=wN] & [wN.king_distance=1] & [wN.guards=wR] & [wN.guarded_by=wP]').

% Two bishops mate on crossing diagonals, from opposite sides of the king: one checks, and the other covers its flights.
concept(boden_mate(Side), P) :-
    concept(checkmate(Side), P), seen_by(P, Side, Q), pattern(Q, '[bK.covered_by!=wP|wN|wR|wQ|wK]'),
    combination(Q, 'White: 1. k is mated, B checks, B2 covers k, B2 faces B').
title(boden_mate(_), "Boden's mate").

% Two bishops mate from the same side of the king: one checks, and the other covers its flights.
concept(double_bishop_mate(Side), P) :-
    concept(checkmate(Side), P), seen_by(P, Side, Q), pattern(Q, '[bK.covered_by!=wP|wN|wR|wQ|wK]'),
    combination(Q, 'White: 1. k is mated, B checks, B2 covers k, B2 does not face B').
title(double_bishop_mate(_), "double-bishop mate").

% A queen mates from the next square on a diagonal, and the king's own pieces fill the two squares that it does not cover.
concept(dovetail_mate(Side), P) :-
    concept(checkmate(Side), P), seen_by(P, Side, Q),
    combination(Q, 'White: 1. k is mated, k is off the edge, Q touches k, Q shares a diagonal with k, Q confines k').
