% ---- The library, continued: pawn formations that books have named. Squares are as if Side were White.

% A pawn on d4 and no c-pawn, against pawns on c6 and d5 and no e-pawn.
concept(carlsbad(Side), P) :-
    has(P, Side, [d4]), faces(P, Side, [c6, d5]), no_pawn(P, Side, c), opponent(Side, Other), no_pawn(P, Other, e).
title(carlsbad(_), "Carlsbad structure").

% In the Carlsbad structure, the b-pawn has reached b4 or b5.
concept(minority_attack(Side), P) :- concept(carlsbad(Side), P), member(Square, [b4, b5]), has(P, Side, [Square]).

% Pawns on c4 and e4 and no d-pawn, against no c-pawn and a pawn on d6 or d7.
concept(maroczy_bind(Side), P) :-
    has(P, Side, [c4, e4]), no_pawn(P, Side, d), opponent(Side, Other), no_pawn(P, Other, c),
    member(Square, [d6, d7]), faces(P, Side, [Square]).
title(maroczy_bind(_), "Maróczy bind").

% Pawns on a3, b3, d3 and e3 and no c-pawn, against a pawn on c5 and no d-pawn.
concept(hedgehog(Side), P) :-
    has(P, Side, [a3, b3, d3, e3]), no_pawn(P, Side, c), faces(P, Side, [c5]), opponent(Side, Other), no_pawn(P, Other, d).
title(hedgehog(_), "Hedgehog").

% Pawns on d4, e3 and f4.
concept(stonewall(Side), P) :- has(P, Side, [d4, e3, f4]).
title(stonewall(_), "Stonewall").

% Pawns on d4 and e5, against d5 and e6.
concept(french_chain(Side), P) :- has(P, Side, [d4, e5]), faces(P, Side, [d5, e6]), concept(closed_centre, P).
title(french_chain(_), "French chain").

% Pawns on d5 and e4, against d6 and e5.
concept(kings_indian_chain(Side), P) :- has(P, Side, [d5, e4]), faces(P, Side, [d6, e5]), concept(closed_centre, P).
title(kings_indian_chain(_), "King's Indian chain").

% Pawns on c4 and d3, against a pawn on d4: for Black, c5 and d6 against d5.
concept(benoni_chain(Side), P) :- has(P, Side, [c4, d3]), faces(P, Side, [d4]).
title(benoni_chain(_), "Benoni chain").

% The Benoni chain, with its e-pawn exchanged for the enemy c-pawn.
concept(modern_benoni(Side), P) :-
    concept(benoni_chain(Side), P), no_pawn(P, Side, e), opponent(Side, Other), no_pawn(P, Other, c).
title(modern_benoni(_), "Modern Benoni structure").

% Pawns on d3 and e3 and no c-pawn, against a pawn on e5 and no d-pawn.
concept(scheveningen(Side), P) :-
    has(P, Side, [d3, e3]), no_pawn(P, Side, c), faces(P, Side, [e5]), opponent(Side, Other), no_pawn(P, Other, d).
title(scheveningen(_), "Scheveningen centre").

% Pawns on d3 and e4 and no c-pawn, against a pawn on e5 and no d-pawn.
concept(boleslavsky(Side), P) :-
    has(P, Side, [d3, e4]), no_pawn(P, Side, c), faces(P, Side, [e5]), opponent(Side, Other), no_pawn(P, Other, d).
title(boleslavsky(_), "Boleslavsky hole").

% Pawns on c3 and e3 and no d-pawn, against a pawn on d5.
concept(caro_slav(Side), P) :- has(P, Side, [c3, e3]), no_pawn(P, Side, d), faces(P, Side, [d5]).
title(caro_slav(_), "Caro-Slav structure").

% Pawns on c3, d4 and e3.
concept(pawn_triangle(Side), P) :- has(P, Side, [c3, d4, e3]).

% Pawns on c4, d3 and e4.
concept(botvinnik_formation(Side), P) :- has(P, Side, [c4, d3, e4]).
title(botvinnik_formation(_), "Botvinnik formation").

% The atlas names a structure after the first of these that holds, so the narrower ones come first.
name_order([hedgehog, maroczy_bind, modern_benoni, carlsbad, hanging_pawns, isolated_queens_pawn, stonewall,
            french_chain, kings_indian_chain, benoni_chain, scheveningen, boleslavsky, caro_slav, botvinnik_formation]).
