% The five relevance lists of Heeffer's experiment on the Modern Benoni.

% Black's king and its shelter.
rel(bK,[bkR,bkB,bep,bfp,bgp,bhp]).
% White's king and its shelter.
rel(wK,[wkR,wkN,wep,wfp,wgp,whp]).
% Black's queenside.
rel(bdp,[bap,bbp,bcp,bqB,bqR]).
% The pawn centre.
rel(bdp,[bcp,bep,wcp,wdp,wep,wfp]).
% White's queenside.
rel(wbp,[wap,wcp,wqR,wqN,wqB,wkB]).
