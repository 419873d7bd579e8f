% ---- The library, continued: pawn formations that books have named. Squares are as if Side were White.

% A pawn on d4, an e-pawn and no c-pawn, against pawns on c6 and d5 and no e-pawn.
concept(carlsbad(Side), P) :-
    has(P, Side, [d4]), faces(P, Side, [c6, d5]), no_pawn(P, Side, c), \+ no_pawn(P, Side, e),
    opponent(Side, Other), no_pawn(P, Other, e).
title(carlsbad(_), "Carlsbad structure").
must_stand(carlsbad(_)).

% In the Carlsbad structure, the b-pawn has reached b4 or b5.
concept(minority_attack(Side), P) :- concept(carlsbad(Side), P), member(Square, [b4, b5]), has(P, Side, [Square]).

% Pawns on c4 and e4 and no d-pawn, against no c-pawn and a pawn on d6 or d7.
concept(maroczy_bind(Side), P) :-
    has(P, Side, [c4, e4]), no_pawn(P, Side, d), opponent(Side, Other), no_pawn(P, Other, c),
    member(Square, [d6, d7]), faces(P, Side, [Square]).
title(maroczy_bind(_), "Maróczy bind").
must_stand(maroczy_bind(_)).

% Pawns on a3, b3, d3 and e3 and no c-pawn, against a pawn on c5 and no d-pawn.
concept(hedgehog(Side), P) :-
    has(P, Side, [a3, b3, d3, e3]), no_pawn(P, Side, c), faces(P, Side, [c5]), opponent(Side, Other), no_pawn(P, Other, d).
title(hedgehog(_), "Hedgehog").
must_stand(hedgehog(_)).

% Pawns on d4, e3 and f4.
concept(stonewall(Side), P) :- has(P, Side, [d4, e3, f4]).
title(stonewall(_), "Stonewall").
must_stand(stonewall(_)).

% Pawns on d4 and e5, against d5 and e6.
concept(french_chain(Side), P) :- has(P, Side, [d4, e5]), faces(P, Side, [d5, e6]), concept(closed_centre, P).
title(french_chain(_), "French chain").
must_stand(french_chain(_)).

% Pawns on d5 and e4, against d6 and e5.
concept(kings_indian_chain(Side), P) :- has(P, Side, [d5, e4]), faces(P, Side, [d6, e5]), concept(closed_centre, P).
title(kings_indian_chain(_), "King's Indian chain").
must_stand(kings_indian_chain(_)).

% Pawns on c4 and d3, against a pawn on d4.
concept(benoni_chain(Side), P) :- has(P, Side, [c4, d3]), faces(P, Side, [d4]).
title(benoni_chain(_), "Benoni chain").
must_stand(benoni_chain(_)).

% The Benoni chain, with its e-pawn exchanged for the enemy c-pawn.
concept(modern_benoni(Side), P) :-
    concept(benoni_chain(Side), P), no_pawn(P, Side, e), opponent(Side, Other), no_pawn(P, Other, c).
title(modern_benoni(_), "Modern Benoni structure").
must_stand(modern_benoni(_)).

% Pawns on d3 and e3 and no c-pawn, against a pawn on e5 and no d-pawn.
concept(scheveningen(Side), P) :-
    has(P, Side, [d3, e3]), no_pawn(P, Side, c), faces(P, Side, [e5]), opponent(Side, Other), no_pawn(P, Other, d).
title(scheveningen(_), "Scheveningen centre").
must_stand(scheveningen(_)).

% Pawns on d3 and e4 and no c-pawn, against a pawn on e5 and no d-pawn.
concept(boleslavsky(Side), P) :-
    has(P, Side, [d3, e4]), no_pawn(P, Side, c), faces(P, Side, [e5]), opponent(Side, Other), no_pawn(P, Other, d).
title(boleslavsky(_), "Boleslavsky hole").
must_stand(boleslavsky(_)).

% Pawns on c3 and e3 and no d-pawn, against a pawn on d5.
concept(caro_slav(Side), P) :- has(P, Side, [c3, e3]), no_pawn(P, Side, d), faces(P, Side, [d5]).
title(caro_slav(_), "Caro-Slav structure").
must_stand(caro_slav(_)).

% Pawns on c3, d4 and e3.
concept(pawn_triangle(Side), P) :- has(P, Side, [c3, d4, e3]).
must_stand(pawn_triangle(_)).

% Pawns on c4, d3 and e4.
concept(botvinnik_formation(Side), P) :- has(P, Side, [c4, d3, e4]).
title(botvinnik_formation(_), "Botvinnik formation").
must_stand(botvinnik_formation(_)).

% The Caro-Slav structure in which the enemy has given up its e-pawn, and kept its c-pawn.
concept(caro_formation(Side), P) :-
    concept(caro_slav(Side), P), opponent(Side, Other), no_pawn(P, Other, e), \+ no_pawn(P, Other, c).
title(caro_formation(_), "Caro formation").
must_stand(caro_formation(_)).

% The Caro-Slav structure in which the enemy has given up its c-pawn, and kept its e-pawn.
concept(slav_formation(Side), P) :-
    concept(caro_slav(Side), P), opponent(Side, Other), no_pawn(P, Other, c), \+ no_pawn(P, Other, e).
title(slav_formation(_), "Slav formation").
must_stand(slav_formation(_)).

% Pawns on d3, e2 and g3 and no c-pawn, against a pawn on e5 and no d-pawn.
concept(dragon_formation(Side), P) :-
    has(P, Side, [d3, e2, g3]), no_pawn(P, Side, c), faces(P, Side, [e5]), opponent(Side, Other), no_pawn(P, Other, d).
title(dragon_formation(_), "Dragon formation").
must_stand(dragon_formation(_)).

% Pawns on d3 and e4 and no c-pawn, against a pawn on d4 and no e-pawn: the Boleslavsky hole, filled by a pawn.
concept(najdorf_formation(Side), P) :-
    has(P, Side, [d3, e4]), no_pawn(P, Side, c), faces(P, Side, [d4]), opponent(Side, Other), no_pawn(P, Other, e).
title(najdorf_formation(_), "Najdorf formation").
must_stand(najdorf_formation(_)).

% Pawns on d3 and e4, against pawns on c5 and g6 and a d-pawn that has not passed d6.
concept(closed_sicilian(Side), P) :-
    has(P, Side, [d3, e4]), faces(P, Side, [c5, g6]), member(Square, [d6, d7]), faces(P, Side, [Square]).
title(closed_sicilian(_), "Closed Sicilian formation").
must_stand(closed_sicilian(_)).

% A pawn on d3, a c-pawn behind it or beside it and no e-pawn, against pawns on c5 and e5 and no d-pawn.
concept(open_kings_indian(Side), P) :-
    has(P, Side, [d3]), member(Square, [c2, c3]), has(P, Side, [Square]), no_pawn(P, Side, e),
    faces(P, Side, [c5, e5]), opponent(Side, Other), no_pawn(P, Other, d).
title(open_kings_indian(_), "open King's Indian formation").
must_stand(open_kings_indian(_)).

% Pawns on e4 and on c2 or c3 and no d-pawn, against pawns on c5 and e5 and no d-pawn. The hole is on d5.
concept(rauzer_formation(Side), P) :-
    has(P, Side, [e4]), member(Square, [c2, c3]), has(P, Side, [Square]), open_file(P, d), faces(P, Side, [c5, e5]).
title(rauzer_formation(_), "Rauzer formation").
must_stand(rauzer_formation(_)).

% The King's Indian chain, with both c-pawns gone.
concept(kings_indian_open_c_file(Side), P) :- concept(kings_indian_chain(Side), P), open_file(P, c).
title(kings_indian_open_c_file(_), "King's Indian chain with an open c-file").
must_stand(kings_indian_open_c_file(_)).

% Pawns on c4, d3 and e4, against c5, d4 and e5: three files are locked.
concept(czech_benoni(Side), P) :- concept(benoni_chain(Side), P), has(P, Side, [e4]), faces(P, Side, [c5, e5]).
title(czech_benoni(_), "Czech Benoni wall").
must_stand(czech_benoni(_)).

% The Benoni chain against a pawn on c5, with both e-pawns gone.
concept(symmetrical_benoni(Side), P) :- concept(benoni_chain(Side), P), faces(P, Side, [c5]), open_file(P, e).
title(symmetrical_benoni(_), "symmetrical Benoni structure").
must_stand(symmetrical_benoni(_)).

% The Benoni chain with a pawn on e2 and no b-pawn, against no c-pawn.
concept(benko_structure(Side), P) :-
    concept(benoni_chain(Side), P), has(P, Side, [e2]), no_pawn(P, Side, b), opponent(Side, Other), no_pawn(P, Other, c).
title(benko_structure(_), "Benko structure").
must_stand(benko_structure(_)).

% Pawns on d4 and e4 and no b-pawn, against no d-pawn.
concept(grunfeld_centre(Side), P) :- has(P, Side, [d4, e4]), no_pawn(P, Side, b), opponent(Side, Other), no_pawn(P, Other, d).
title(grunfeld_centre(_), "Grünfeld centre").
must_stand(grunfeld_centre(_)).

% Pawns on c5 and d4 and no e-pawn, against pawns on d5 and e6 and no c-pawn.
concept(panov_chain(Side), P) :-
    has(P, Side, [c5, d4]), no_pawn(P, Side, e), faces(P, Side, [d5, e6]), opponent(Side, Other), no_pawn(P, Other, c).
title(panov_chain(_), "Panov chain").
must_stand(panov_chain(_)).

% The French chain, with doubled pawns on c2 and c3.
concept(winawer_structure(Side), P) :- concept(french_chain(Side), P), has(P, Side, [c2, c3]).
title(winawer_structure(_), "Winawer structure").
must_stand(winawer_structure(_)).

% A pawn on e5 and no d-pawn, against pawns on d5 and e6 and no c-pawn. The square d4 is left for a piece.
concept(french_outpost(Side), P) :-
    has(P, Side, [e5]), no_pawn(P, Side, d), faces(P, Side, [d5, e6]), opponent(Side, Other), no_pawn(P, Other, c).
title(french_outpost(_), "French outpost structure").
must_stand(french_outpost(_)).

% Pawns on d4 and e3 and no c- or f-pawn, against a pawn on d5 and no e-pawn: the French after both its breaks.
concept(french_backward_pawn(Side), P) :-
    has(P, Side, [d4, e3]), no_pawn(P, Side, c), no_pawn(P, Side, f), faces(P, Side, [d5]),
    opponent(Side, Other), no_pawn(P, Other, e).
title(french_backward_pawn(_), "French backward e-pawn").
must_stand(french_backward_pawn(_)).

% Pawns on d3 and e5, against pawns on d5 and e6.
concept(kings_indian_attack(Side), P) :- has(P, Side, [d3, e5]), faces(P, Side, [d5, e6]).
title(kings_indian_attack(_), "King's Indian Attack wedge").
must_stand(kings_indian_attack(_)).

% Doubled pawns on c3 and c4, a pawn on d4, and no b-pawn.
concept(samisch_structure(Side), P) :- has(P, Side, [c3, c4, d4]), no_pawn(P, Side, b).
title(samisch_structure(_), "Sämisch doubled pawns").
must_stand(samisch_structure(_)).

% Pawns on c3, d4 and e4, against pawns on d6 and e5.
concept(spanish_centre(Side), P) :- has(P, Side, [c3, d4, e4]), faces(P, Side, [d6, e5]).
title(spanish_centre(_), "Spanish centre").
must_stand(spanish_centre(_)).

% The King's Indian chain, with the c-pawn on c3.
concept(spanish_chain(Side), P) :- concept(kings_indian_chain(Side), P), has(P, Side, [c3]).
title(spanish_chain(_), "Spanish chain").
must_stand(spanish_chain(_)).

% Doubled pawns on c2 and c3 and no d- or e-pawn, against a pawn on e4 and no d-pawn.
concept(berlin_structure(Side), P) :- has(P, Side, [c2, c3]), no_pawn(P, Side, e), open_file(P, d), faces(P, Side, [e4]).
title(berlin_structure(_), "Berlin structure").
must_stand(berlin_structure(_)).

% Pawns on c3 and d4, with no b- or e-pawn, and no enemy pawn on their files.
concept(isolated_pawn_couple(Side), P) :-
    has(P, Side, [c3, d4]), no_pawn(P, Side, b), no_pawn(P, Side, e),
    opponent(Side, Other), no_pawn(P, Other, c), no_pawn(P, Other, d).
must_stand(isolated_pawn_couple(_)).

% A c-pawn and no e-pawn, against an e-pawn and no c-pawn, with the d-file open: each side has a wing majority.
concept(rival_majorities(Side), P) :-
    open_file(P, d), half_open_file(P, Side, e), opponent(Side, Other), half_open_file(P, Other, c).
must_stand(rival_majorities(_)).

% Pawns on d4 and d5 and both e-pawns, with the c-file open.
concept(exchange_slav, P) :-
    has(P, white, [d4]), has(P, black, [d4]), open_file(P, c),
    forall(side(Side), ( member(Square, [e2, e3]), has(P, Side, [Square]) )).
title(exchange_slav, "Exchange Slav structure").
must_stand(exchange_slav).

% Pawns on d4 and d5 and both c-pawns, with the e-file open.
concept(exchange_french, P) :-
    has(P, white, [d4]), has(P, black, [d4]), open_file(P, e),
    forall(side(Side), ( member(Square, [c2, c3]), has(P, Side, [Square]) )).
title(exchange_french, "Exchange French structure").
must_stand(exchange_french).

% Both sides have an e-pawn, and the c- and d-files are open.
concept(open_c_and_d_files, P) :- open_file(P, c), open_file(P, d), \+ no_pawn(P, white, e), \+ no_pawn(P, black, e).
title(open_c_and_d_files, "open c- and d-files").
must_stand(open_c_and_d_files).
