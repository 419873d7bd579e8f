% Relevance lists for any opening, the same for both colours. They are model-written.

% The kingside shelter, with or without a fianchetto.
rel(wK,[wgp,wfp,whp,wkB,wkR]).
rel(bK,[bgp,bfp,bhp,bkB,bkR]).
% The queenside shelter, and castling on opposite wings.
rel(wK,[wbp,wcp,wap,wqR,bK]).
rel(bK,[bbp,bcp,bap,bqR,wK]).
% The pawn centre: chains, isolated and hanging pawns, open files.
rel(wdp,[bdp,wep,bep,wcp,bcp]).
% The kingside pawns that face each other.
rel(wep,[bep,wfp,bfp,wdp,bdp]).
% The queenside pawns: majorities and minority attacks.
rel(wbp,[bbp,wap,bap,wcp,bcp]).
% The queen's bishop and the pawns that frame it.
rel(wqB,[wbp,wcp,wdp,wep]).
rel(bqB,[bbp,bcp,bdp,bep]).
% Knights and the pawns that support them.
rel(wqN,[wkN,wcp,wdp,wep]).
rel(bqN,[bkN,bcp,bdp,bep]).
% The heavy pieces.
rel(wQ,[bQ,wqR,wkR]).
rel(bQ,[wQ,bqR,bkR]).
% Which bishops are left.
rel(wkB,[bqB,wqB,bkB]).
