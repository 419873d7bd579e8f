% Lists for positional ideas in any opening, the same for both colours. They are model-written.

% Where a knight stands, and what keeps it there.
rel(wN,[wN.on,wN.outpost,wN.guarded_by,wN.attacks]).
rel(bN,[bN.on,bN.outpost,bN.guarded_by,bN.attacks]).
% Rooks on open and half-open files, and what they press on.
rel(wR.file,[wR.on,wR.attacks,wR.guarded_by]).
rel(bR.file,[bR.on,bR.attacks,bR.guarded_by]).
% Good and bad bishops.
rel(wB,[wB.on,wB.outpost,wB.pawns_on_shade,wB.mobility,wB.attacks]).
rel(bB,[bB.on,bB.outpost,bB.pawns_on_shade,bB.mobility,bB.attacks]).
% Where the queen belongs.
rel(wQ.on,[]).
rel(bQ.on,[]).
% Pawns that advance, and those under pressure from pieces or from a pawn's lever.
rel(wP.on,[wP.attacked_by]).
rel(bP.on,[bP.attacked_by]).
% Weak pawns, and the pieces that besiege or blockade them.
rel(wP.isolated,[wP.on,wP.attacked_by,wP.blocked_by]).
rel(bP.isolated,[bP.on,bP.attacked_by,bP.blocked_by]).
rel(wP.backward,[wP.on,wP.attacked_by,wP.file]).
rel(bP.backward,[bP.on,bP.attacked_by,bP.file]).
rel(wP.doubled,[wP.on,wP.isolated]).
rel(bP.doubled,[bP.on,bP.isolated]).
% Passed pawns: who supports them, and who stops them.
rel(wP.passed,[wP.on,wP.guarded_by,wP.blocked_by]).
rel(bP.passed,[bP.on,bP.guarded_by,bP.blocked_by]).
% The king's cover.
rel(wK,[wK.shelter,wK.covered_by]).
rel(bK,[bK.shelter,bK.covered_by]).
% Imbalances of material.
rel(white.bishops,[black.bishops,white.knights,black.knights]).
rel(white.majority,[black.majority,white.islands,black.islands]).
