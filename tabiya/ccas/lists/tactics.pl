% Lists for tactical ideas. They are model-written. Mine them with --turn both, over a range of moves.

% Double attacks. A relation with several values may stand twice in a pattern, so a key alone is enough.
rel(move.threatens,[]).
% Discovered attacks.
rel(move.uncovers,[move.piece,move.checks,move.threatens]).
rel(wN.threatens,[]).
rel(bN.threatens,[]).
% Captures: what is taken, and at what price.
rel(move.takes,[move.piece,move.trade,move.recaptures,move.checks]).
% Pieces that a move leaves loose.
rel(move.leaves_loose,[move.piece,move.checks,move.takes]).
% Pins and skewers: what stands behind an attacked piece.
rel(wB.xrays,[wB.attacks,wB.on]).
rel(bB.xrays,[bB.attacks,bB.on]).
rel(wAny.pinned,[wAny.piece,wAny.attacked_by,wAny.loose]).
rel(bAny.pinned,[bAny.piece,bAny.attacked_by,bAny.loose]).
% Hanging pieces.
rel(wAny.hanging,[wAny.piece,wAny.attacked_by]).
rel(bAny.hanging,[bAny.piece,bAny.attacked_by]).
% A king that is short of squares.
rel(wK.flights,[wK.edge,wK.covered_by,wK.attacked_by]).
rel(bK.flights,[bK.edge,bK.covered_by,bK.attacked_by]).
