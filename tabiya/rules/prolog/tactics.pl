% ---- The library, continued: what the move that led to the position has done. Side made it, and patterns are
% written as if Side were White. None of these holds in a bare FEN, which has no such move.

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

% The piece that moved is safe, and threatens two pieces of different kinds: each is dearer than it, or unguarded.
concept(fork(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wP|wN|wB|wR|wQ] & [move.loose=no] & [move.threatens=bK] & [move.threatens=bN|bB|bR|bQ]').
concept(fork(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wP|wN|wB|wR|wQ] & [move.loose=no] & [move.threatens=bR] & [move.threatens=bN|bB|bQ]').
concept(fork(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wP|wN|wB|wR|wQ] & [move.loose=no] & [move.threatens=bB] & [move.threatens=bN|bQ]').
concept(fork(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wP|wN|wB|wR|wQ] & [move.loose=no] & [move.threatens=bN] & [move.threatens=bQ]').

% A pin to the king tells: the pinned piece is loose, or may not take what it threatens.
concept(pin(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wP|wN|wB|wR|wQ|wK] & [bAny.piece=bN|bB|bR|bQ] & [bAny.pinned=yes] & [bAny.loose=yes]').
concept(pin(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wN|wB|wR|wQ] & [move.attacked_by!=-] & [bAny.attacked_by=wB|wR|wQ] & [bAny.pinned=yes] & [bAny.threatens=wN|wB|wR|wQ]').
title(pin(_), "pin that tells").

% A piece has been driven aside by an attack, and the attacker takes the one that stood behind it.
concept(skewer(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wB|wR|wQ] & [move.takes=bN|bB|bR|bQ] & [move.crosses=enemy] & [move.trade=up|free] & [reply.piece=bR|bQ|bK]').

% The move uncovers a check, or captures along a line that its side's last move opened.
concept(discovered_attack(Side), P) :- concept(discovered_check(Side), P).
concept(discovered_attack(Side), P) :-
    seen_by(P, Side, Q),
    pattern(Q, '[move.takes=bP|bN|bB|bR|bQ] & [move.crosses=own] & [move.takes_mover=no] & [move.same_piece=no]').

% The move uncovers a check.
concept(discovered_check(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.uncovers=bK]').

% The piece that moved gives check, and uncovers another.
concept(double_check(Side), P) :-
    concept(discovered_check(Side), P), seen_by(P, Side, Q), pattern(Q, '[move.uncovers=bK] & [move.attacks=bK]').

% The move takes an unguarded piece, and is no recapture or fruit of its side's last move.
concept(hanging_piece_taken(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.takes=bN|bB|bR|bQ] & [move.trade=free] & [reply.takes=-|wP] & [prev.checks!=yes] & [prev.threatens!=bN|bB|bR|bQ]').

% A piece takes something cheaper, and can be taken back.
concept(sacrifice(Side), P) :-
    seen_by(P, Side, Q), pattern(Q, '[move.piece=wN|wB|wR|wQ] & [move.trade=down] & [move.loose=yes]').

% A rook takes a minor piece, and can be taken back.
concept(exchange_sacrifice(Side), P) :-
    concept(sacrifice(Side), P), seen_by(P, Side, Q), pattern(Q, '[move.piece=wR] & [move.takes=bN|bB] & [move.loose=yes]').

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

% A rook or queen mates along the back rank, and the king's own pawns keep it there.
concept(back_rank_mate(Side), P) :-
    concept(checkmate(Side), P), seen_by(P, Side, Q),
    pattern(Q, '[bK.rank=1] & [bK.next_to=bP] & [bK.free=1|2] & [bK.shelter=2|3+] & [move.piece=wP|wR|wQ] & [move.rank=8] & [move.attacks=bK]').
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

% Two bishops mate a king that is not in the corner: one checks, and nothing but bishops covers the king's flights.
concept(boden_mate(Side), P) :-
    concept(checkmate(Side), P),
    seen_by(P, Side, Q), pattern(Q, '[bK.edge!=corner] & [bK.attacked_by=wB] & [bK.covered_by!=wP|wN|wR|wQ|wK] & [white.bishops=2|3+]').
title(boden_mate(_), "Boden's mate").
