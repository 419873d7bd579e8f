% The relations of docs/relations.md. Plain SWI-Prolog: exported files hold this text, after the vocabulary.
% Those of a move are not worked out here. Tabiya hands them over with the position.

piece_relations([piece, on, rank, edge, shade, file, outpost, hole, passed, isolated, doubled, backward, blocked_by,
                 next_to, king_distance, own_king_distance, pawns_on_shade, attacks, guards, attacked_by, guarded_by,
                 threatens, xrays, shields, pinned, hanging, loose, mobility, free, flights, covered_by, shelter]).

side_relations([to_move, material, pawns, knights, bishops, rooks, queens, pieces, islands, majority]).

% relation(+P, ?Square, ?Name, ?Value): each value that a relation has for a square, or for the piece on it.
relation(P, Square, Name, Value) :-
    known_relation(piece_relations, Name), square_slot(Square, _),
    findall(Label, square_label(Name, P, Square, Label), Labels), among_labels(Labels, Value).

% at/3 for an attribute such as 'wN.on': each value that any piece which its subject may mean has.
relation_at(P, Attribute, Value) :-
    (   given(P, Attribute-Labels)
    ->  true
    ;   atomic_list_concat([Subject, Name], '.', Attribute),
        findall(Label, ( meant(P, Subject, Thing), label_of(P, Thing, Name, Label) ), Labels)
    ),
    among_labels(Labels, Value).

% satisfies(+P, +Subject, +Tests): one piece that the subject may mean passes every Name=Labels and Name\=Labels.
satisfies(P, Subject, Tests) :- meant(P, Subject, Thing), maplist(passes(P, Thing), Tests), !.

passes(P, Thing, Name=Labels) :- label_of(P, Thing, Name, Label), memberchk(Label, Labels), !.
passes(P, Thing, Name\=Labels) :- \+ passes(P, Thing, Name=Labels).

known_relation(List, Name) :-
    call(List, Names), ( var(Name) -> member(Name, Names) ; memberchk(Name, Names) -> true ; domain_error(relation, Name) ).

% Labels are atoms. One that is a whole number is given as that number, and may be asked for either way.
among_labels(Labels, Value) :- sort(Labels, Distinct), member(Label, Distinct), label_term(Label, Value).

label_term(Label, Value) :- ground(Value), !, format(atom(Text), '~w', [Value]), Text == Label.
label_term(Label, Value) :- ( atom_number(Label, Number) -> Value = Number ; Value = Label ).

% ---- Subjects

some_piece(Subject, Side, Kind) :- man(Subject, Side, Kind, _), Kind \== queen, Kind \== king.
some_piece(wAny, white, _).
some_piece(bAny, black, _).

subject(Subject) :- ( some_piece(Subject, _, _) ; attribute(Subject) ; square_slot(Subject, _) ; side(Subject) ; move_subject(Subject) ).

move_subject(move).  move_subject(reply).  move_subject(prev).

% A square, a side, or `gone`.
meant(P, Subject, Square) :- some_piece(Subject, Side, Kind), !, piece(P, Side, Kind, Square).
meant(_, Subject, Subject) :- ( square_slot(Subject, _) ; side(Subject) ), !.
meant(P, Subject, Thing) :-
    attribute(Subject), !, at(P, Subject, Value),
    (   memberchk(Value, [-, 0]) -> Thing = gone
    ;   atom(Value) -> Thing = Value
    ;   sub_atom(Subject, 1, 1, _, File), among(Value, Rank), atom_concat(File, Rank, Thing)
    ).
meant(_, Subject, _) :- domain_error(subject_on_the_board, Subject).

label_of(P, Thing, Name, Label) :-
    (   side(Thing)
    ->  known_relation(side_relations, Name), opponent(Thing, Other), side_label(Name, P, Thing, Other, Label)
    ;   known_relation(piece_relations, Name), Thing \== gone, square_label(Name, P, Thing, Label)
    ).

% ---- Of any square

square_label(piece, P, Square, Piece) :- !, at(P, Square, Piece).
square_label(on, _, Square, Square) :- !.
square_label(shade, _, Square, Shade) :- !, shade(Square, Shade).
square_label(edge, _, Square, Label) :- !,
    square(Square, File, Rank),
    (   memberchk(File, [a, h])
    ->  ( memberchk(Rank, [1, 8]) -> Label = corner ; Label = file )
    ;   ( memberchk(Rank, [1, 8]) -> Label = rank ; Label = no )
    ).
square_label(file, P, Square, Label) :- !,
    square(Square, File, _),
    (   open_file(P, File) -> Label = open
    ;   \+ no_pawn(P, _, File) -> Label = closed
    ;   piece(P, Side, _, Square), \+ no_pawn(P, Side, File) -> Label = exposed
    ;   Label = half_open
    ).
square_label(hole, P, Square, Label) :- !,
    (   side(Side), relative_rank(Side, Square, Rank), between(3, 4, Rank), square(Square, File, _),
        \+ ( next_file(File, Next), pawn_on_file(P, Side, Next, Behind), Behind < Rank )
    ->  Label = Side
    ;   Label = (-)
    ).
square_label(next_to, P, Square, Piece) :- !, kinds(P, Near, ( leap(Square, white, king, Near), \+ empty(P, Near) ), Piece).
square_label(attacked_by, P, Square, Piece) :- !,
    ignore(( piece(P, Side, _, Square), opponent(Side, By) )), kinds(P, From, attacker(P, By, _, From, Square), Piece).
square_label(guarded_by, P, Square, Piece) :- !,
    ignore(piece(P, By, _, Square)), kinds(P, From, attacker(P, By, _, From, Square), Piece).
square_label(Name, P, Square, Label) :-
    memberchk(Name, [outpost, passed, isolated, doubled, backward, pinned, hanging, loose]), !,
    ( piece(P, Side, _, Square), call(Name, P, Side, Square) -> Label = yes ; Label = no ).
square_label(Name, P, Square, Label) :-
    piece(P, Side, Kind, Square), opponent(Side, Other), piece_label(Name, P, Side-Other, Kind, Square, Label).

% What stands on each Square that the goal finds, or `-` if it finds none.
kinds(P, Square, Goal, Piece) :- findall(Found, ( call(Goal), at(P, Square, Found) ), Pieces), ( Pieces == [] -> Piece = (-) ; member(Piece, Pieces) ).

% Bands are Highest-Label, in order, and the last is a label alone.
band(Number, [Band|Bands], Label) :-
    ( Band = Highest-Text -> ( Number =< Highest -> Label = Text ; band(Number, Bands, Label) ) ; Label = Band ).

capped(Number, Top, Label) :- ( Number < Top -> format(atom(Label), '~d', [Number]) ; atom_concat(Top, +, Label) ).

counted(Goal, Top, Label) :- aggregate_all(count, Goal, Count), capped(Count, Top, Label).

hanging(P, Side, Square) :-
    loose(P, Side, Square), \+ attacked(P, Side, Square), opponent(Side, Other), attacker(P, Other, _, From, Square),
    \+ ( attacker(P, Side, Kind, Guard, From), slides(Kind, _), in_line(Guard, From, Square) ).

loose(P, Side, Square) :-
    piece(P, Side, Kind, Square), Kind \== king, opponent(Side, Other), attacked(P, Other, Square),
    \+ ( attacked(P, Side, Square), \+ ( attacker(P, Other, Cheap, _, Square), dearer(Kind, Cheap) ) ).

% ---- Of a piece

piece_label(rank, _, Side-_, _, Square, Label) :- relative_rank(Side, Square, Rank), capped(Rank, 9, Label).
piece_label(blocked_by, P, Side-_, _, Square, Piece) :- ( in_front(Side, Square, Front) -> at(P, Front, Piece) ; Piece = (-) ).
piece_label(king_distance, P, _-Other, _, Square, Label) :- piece(P, Other, king, King), distance(Square, King, Steps), capped(Steps, 4, Label).
piece_label(own_king_distance, P, Side-_, _, Square, Label) :- piece(P, Side, king, King), distance(Square, King, Steps), capped(Steps, 4, Label).
piece_label(pawns_on_shade, P, Side-_, _, Square, Label) :-
    shade(Square, Shade), aggregate_all(count, ( pawn(P, Side, Pawn), shade(Pawn, Shade) ), Count),
    band(Count, [2-'0-2', 4-'3-4', '5+'], Label).
piece_label(attacks, P, _-Other, _, Square, Label) :- reached(P, Square, Other, Label).
piece_label(guards, P, Side-_, _, Square, Label) :- reached(P, Square, Side, Label).
piece_label(threatens, P, _-Other, Kind, Square, Piece) :-
    kinds(P, To, ( attacks(P, Square, To), piece(P, Other, Target, To), ( dearer(Target, Kind) ; \+ attacked(P, Other, To) ) ), Piece).
piece_label(xrays, P, _-Other, _, Square, Piece) :- kinds(P, Behind, through(P, Other, Square, _, Behind), Piece).
piece_label(shields, P, Side-Other, _, Square, Piece) :-
    kinds(P, Behind, ( attacker(P, Other, _, From, Square), through(P, Side, From, Square, Behind) ), Piece).
piece_label(mobility, P, Side-_, Kind, Square, Label) :-
    aggregate_all(count, destination(P, Side, Kind, Square, _), Count),
    band(Count, [0-'0', 2-'1-2', 5-'3-5', 9-'6-9', '10+'], Label).
piece_label(free, P, Side-_, king, King, Label) :- counted(destination(P, Side, king, King, _), 4, Label).
piece_label(flights, P, Side-Other, king, King, Label) :-
    counted(( destination(P, Side, king, King, To), \+ covers(P, Other, King, _, To) ), 3, Label).
piece_label(covered_by, P, Side-Other, king, King, Piece) :-
    kinds(P, From, ( destination(P, Side, king, King, To), covers(P, Other, King, From, To) ), Piece).
piece_label(shelter, P, Side-_, king, King, Label) :-
    square(King, File, _), relative_rank(Side, King, Rank),
    counted(( ( Near = File ; next_file(File, Near) ), pawn_on_file(P, Side, Near, Ahead), Ahead > Rank, Ahead =< Rank + 2 ), 3, Label).

in_front(white, Square, Front) :- shifted(Square, 0, 1, Front).
in_front(black, Square, Front) :- shifted(Square, 0, -1, Front).

reached(P, Square, Side, Label) :- ( kinds(P, To, ( attacks(P, Square, To), piece(P, Side, _, To) ), Label) ; attacks(P, Square, Label) ).

% The piece on From looks through Side's piece on Square at Side's piece on Behind.
through(P, Side, From, Square, Behind) :-
    piece(P, _, Kind, From), slides(Kind, Way), line(From, Behind, Way, Between), piece(P, Side, _, Behind),
    exclude(empty(P), Between, [Square]), piece(P, Side, _, Square).

destination(P, Side, pawn, Square, To) :- !,
    (   attacks(P, Square, To), opponent(Side, Other), piece(P, Other, _, To)
    ;   in_front(Side, Square, Step), empty(P, Step),
        ( To = Step ; relative_rank(Side, Square, 2), in_front(Side, Step, To), empty(P, To) )
    ).
destination(P, Side, _, Square, To) :- attacks(P, Square, To), \+ piece(P, Side, _, To).

% An attack that the king itself does not block.
covers(P, Side, King, From, To) :-
    piece(P, Side, Kind, From),
    ( leap(From, Side, Kind, To) ; slides(Kind, Way), line(From, To, Way, Between), delete(Between, King, Rest), all_empty(Rest, P) ).

% ---- Of a side

side_label(to_move, P, Side, _, Label) :- ( to_move(P, Side) -> Label = yes ; Label = no ).
side_label(material, P, Side, Other, Label) :-
    material(P, Side, Ours), material(P, Other, Theirs), Lead is Ours - Theirs,
    band(Lead, [(-3)-far_behind, (-1)-behind, 0-level, 2-ahead, far_ahead], Label).
side_label(pawns, P, Side, _, Label) :- count(P, Side, pawn, Count), Most is min(Count, 8), capped(Most, 9, Label).
side_label(Name, P, Side, _, Label) :-
    memberchk(Name-Kind, [knights-knight, bishops-bishop, rooks-rook, queens-queen]), counted(piece(P, Side, Kind, _), 3, Label).
side_label(pieces, P, Side, _, Label) :-
    aggregate_all(count, ( member(Kind, [knight, bishop, rook, queen]), piece(P, Side, Kind, _) ), Count),
    band(Count, [0-'0', 2-'1-2', 4-'3-4', '5+'], Label).
side_label(islands, P, Side, _, Label) :-
    counted(( file(File), \+ no_pawn(P, Side, File), \+ ( next_file(File, Left), Left @< File, \+ no_pawn(P, Side, Left) ) ), 5, Label).
side_label(majority, P, Side, Other, Label) :-
    findall(Wing, ( member(Wing-Files, [queenside-[a, b, c], centre-[d, e], kingside-[f, g, h]]),
                    pawns_on_files(P, Side, Files, Ours), pawns_on_files(P, Other, Files, Theirs), Ours > Theirs ), Wings),
    ( Wings == [] -> Label = (-) ; member(Label, Wings) ).
