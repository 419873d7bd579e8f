% Lists for positional ideas in any opening, the same for both colours. They are model-written.

% Where a knight stands, and what keeps it there.
rel(wN,[wN.on,wN.outpost,wN.hole,wN.guarded_by,wN.attacks,wN.blocked_by]).
rel(bN,[bN.on,bN.outpost,bN.hole,bN.guarded_by,bN.attacks,bN.blocked_by]).
% Rooks, their files, and what they press on.
rel(wR,[wR.on,wR.file,wR.attacks,wR.guards,wR.xrays]).
rel(bR,[bR.on,bR.file,bR.attacks,bR.guards,bR.xrays]).
% Good and bad bishops.
rel(wB,[wB.on,wB.outpost,wB.pawns_on_shade,wB.mobility,wB.attacks]).
rel(bB,[bB.on,bB.outpost,bB.pawns_on_shade,bB.mobility,bB.attacks]).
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
rel(wK,[wK.shelter,wK.next_to,wK.covered_by]).
rel(bK,[bK.shelter,bK.next_to,bK.covered_by]).
% Imbalances of material.
rel(white.bishops,[black.bishops,white.knights,black.knights]).
rel(white.majority,[black.majority,white.islands,black.islands]).
