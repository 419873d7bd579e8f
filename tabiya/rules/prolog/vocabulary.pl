% What can be said about a position P. Plain SWI-Prolog: exported files hold this text as it is.

:- use_module(library(aggregate)).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- dynamic((square/3, square_slot/2, attribute_slot/2, spelling/2, line/4, leap/4, relative/3)).

% ---- Sides, pieces and geometry

side(white).
side(black).

opponent(white, black).
opponent(black, white).

worth(pawn, 1).
worth(knight, 3).
worth(bishop, 3).
worth(rook, 5).
worth(queen, 9).

man(wP, white, pawn, 1).    man(bP, black, pawn, 7).
man(wN, white, knight, 2).  man(bN, black, knight, 8).
man(wB, white, bishop, 3).  man(bB, black, bishop, 9).
man(wR, white, rook, 4).    man(bR, black, rook, 10).
man(wQ, white, queen, 5).   man(bQ, black, queen, 11).
man(wK, white, king, 6).    man(bK, black, king, 12).

file_number(a, 1).  file_number(b, 2).  file_number(c, 3).  file_number(d, 4).
file_number(e, 5).  file_number(f, 6).  file_number(g, 7).  file_number(h, 8).

file(File) :- file_number(File, _).

next_file(File, Next) :- file_number(File, X), ( Y is X - 1 ; Y is X + 1 ), file_number(Next, Y).

wing(File, Wing) :- file_number(File, X), ( X =< 3 -> Wing = queenside ; X >= 6 -> Wing = kingside ; Wing = centre ).

shade(Square, Shade) :-
    point(Square, X, Y),
    ( (X + Y) mod 2 =:= 0 -> Shade = dark ; Shade = light ).

relative_rank(Side, Square, Rank) :- relative(Side, Ours, Square), square(Ours, _, Rank).

distance(From, To, Steps) :- point(From, X, Y), point(To, U, V), Steps is max(abs(X - U), abs(Y - V)).

point(Square, X, Y) :- var(Square), nonvar(X), !, file_number(File, X), square(Square, File, Y).
point(Square, X, Y) :- square(Square, File, Y), file_number(File, X).

slides(bishop, diagonal).
slides(rook, straight).
slides(queen, diagonal).
slides(queen, straight).

leaps(white, pawn, DX, 1) :- member(DX, [-1, 1]).
leaps(black, pawn, DX, -1) :- member(DX, [-1, 1]).
leaps(Side, knight, DX, DY) :- side(Side), between(-2, 2, DX), between(-2, 2, DY), abs(DX * DY) =:= 2.
leaps(Side, king, DX, DY) :- side(Side), direction(DX, DY).

direction(DX, DY) :- between(-1, 1, DX), between(-1, 1, DY), DX-DY \== 0-0.

shifted(From, DX, DY, To) :- point(From, X, Y), U is X + DX, V is Y + DY, point(To, U, V).

ray(From, DX, DY, To, Between) :-
    shifted(From, DX, DY, Next),
    ( To = Next, Between = [] ; Between = [Next|Rest], ray(Next, DX, DY, To, Rest) ).

% in_line(?From, ?Through, ?To): the three lie on one line, in this order.
in_line(From, Through, To) :- line(From, To, _, Between), member(Through, Between).

attribute_names([wK, wQ, wqR, wkR, wqB, wkB, wqN, wkN, wap, wbp, wcp, wdp, wep, wfp, wgp, whp,
                 bK, bQ, bqR, bkR, bqB, bkB, bqN, bkN, bap, bbp, bcp, bdp, bep, bfp, bgp, bhp, wX, bX]).

attribute(Attribute) :- attribute_slot(Attribute, _).

% mirror(+Thing, -Mirrored): an attribute, subject, square or side, or a list of them, for the other colour.
mirror(Thing, Other) :- var(Thing), !, nonvar(Other), mirror(Other, Thing).
mirror(List, Other) :- is_list(List), !, maplist(mirror, List, Other).
mirror(Side, Other) :- side(Side), !, opponent(Side, Other).
mirror(Square, Other) :- square_slot(Square, _), !, relative(black, Square, Other).
mirror(Move, Move) :- move_subject(Move), !.
mirror(Written, Other) :-
    atom(Written), atomic_list_concat([Subject, Name], '.', Written), !,
    mirror(Subject, Twin), atomic_list_concat([Twin, Name], '.', Other).
mirror(Written, Other) :-
    once(( spelling(Written, Attribute) ; some_piece(Attribute, _, _), ( Written = Attribute ; downcase_atom(Attribute, Written) ) )),
    atom_chars(Attribute, [Letter|Rest]),
    memberchk(Letter-Swapped, [w-b, b-w]),
    atom_chars(Other, [Swapped|Rest]).

table_row(square(Square, File, Rank)) :- between(1, 8, Rank), file(File), atom_concat(File, Rank, Square).
table_row(square_slot(Square, Slot)) :- point(Square, X, Y), Slot is 8 * Y + X - 8.
table_row(attribute_slot(Attribute, Slot)) :- attribute_names(Names), nth1(Slot, Names, Attribute).
table_row(spelling(Written, Attribute)) :-
    attribute(Attribute), ( Written = Attribute ; downcase_atom(Attribute, Written), Written \== Attribute ).
table_row(relative(white, Square, Square)) :- square_slot(Square, _).
table_row(relative(black, Square, Other)) :- square(Square, File, Rank), Turned is 9 - Rank, square(Other, File, Turned).
table_row(leap(From, Side, Kind, To)) :- leaps(Side, Kind, DX, DY), shifted(From, DX, DY, To).
table_row(line(From, To, Way, Between)) :-
    direction(DX, DY), ( DX * DY =:= 0 -> Way = straight ; Way = diagonal ), ray(From, DX, DY, To, Between).

:- ( square(_, _, _) -> true ; forall(table_row(Row), assertz(Row)) ).

% ---- From an instance, which lists the values of the attributes, to a position

% A team's dispute is an instance with the two proposed moves, each as its Measures-Instance.
position_of(dispute(_, Instance, Proposed), P) :-
    maplist(outcome_of, Proposed, [First, Second]), with_fact(proposed(First, Second), Instance, P).
% An instance may end with Facts-SwappedFacts: what only its game can tell, as Tabiya has worked it out.
position_of(instance(Number, Game, Move, Turn, Rights, Values), P) :-
    position_of(instance(Number, Game, Move, Turn, Rights, Values, []-[]), P).
position_of(instance(_, _, Move, Turn, Rights, Values, Given), position(Given, Row, Board, Men, Turn, Move, Rights)) :-
    Row =.. [row|Values],
    length(White, 16), length(Black, 16), append(White, Later, Values), append(Black, [WhiteX, BlackX], Later),
    army(White, WhiteX, Lists, Rest), army(Black, BlackX, Rest, []),
    Men =.. [men|Lists],
    functor(Board, board, 64),
    maplist(place(Board), [wP, wN, wB, wR, wQ, wK, bP, bN, bB, bR, bQ, bK], Lists),
    term_variables(Board, Vacant), maplist(=(-), Vacant).

outcome_of(Measures-Instance, Move) :- with_fact(measured(Measures), Instance, Move).

with_fact(Fact, Instance, position([Fact|Facts]-[Fact|Swapped], Row, Board, Men, Turn, Move, Rights)) :-
    once(position_of(Instance, position(Facts-Swapped, Row, Board, Men, Turn, Move, Rights))).

army([K, Q, QR, KR, QB, KB, QN, KN|Files], Extras, [Pawns, Knights, Bishops, Rooks, Queens, Kings|Rest], Rest) :-
    foldl(file_pawns, [a, b, c, d, e, f, g, h], Files, Pawns, []),
    officers([QN, KN], 'N', Extras, Knights), officers([QB, KB], 'B', Extras, Bishops),
    officers([QR, KR], 'R', Extras, Rooks), officers([Q], 'Q', Extras, Queens), officers([K], 'K', -, Kings).

file_pawns(_, 0, Rest, Rest) :- !.
file_pawns(File, Lower+Rank, Pawns, Rest) :- !, file_pawns(File, Lower, Pawns, Later), file_pawns(File, Rank, Later, Rest).
file_pawns(File, Rank, [Square|Rest], Rest) :- atom_concat(File, Rank, Square).

officers([], _, -, []) :- !.
officers([], Letter, Extras, Squares) :- !,
    atomic_list_concat(Parts, +, Extras),
    findall(Square, ( member(Part, Parts), atom_concat(Letter, Square, Part) ), Squares).
officers([-|Values], Letter, Extras, Squares) :- !, officers(Values, Letter, Extras, Squares).
officers([Square|Values], Letter, Extras, [Square|Squares]) :- officers(Values, Letter, Extras, Squares).

place(_, _, []) :- !.
place(Board, Man, [Square|Squares]) :- square_slot(Square, Slot), arg(Slot, Board, Man), place(Board, Man, Squares).

% swapped(+P, -Q): the same position with its colours exchanged. The last one is remembered.
swapped(P, Q) :- nb_current(last_swapped, Last-Turned), Last == P, !, Q = Turned.
swapped(P, Q) :- turned_position(P, Turned), nb_setval(last_swapped, P-Turned), Q = Turned.

turned_position(position(Facts-Swapped, Row, _, _, Turn, Move, Rights), Q) :-
    opponent(Turn, Next),
    findall(Other-Wing, ( member(Side-Wing, Rights), opponent(Side, Other) ), Theirs),
    findall(Value, ( attribute(Name), mirror(Name, Twin), attribute_slot(Twin, Slot), arg(Slot, Row, Ours), once(turned(Ours, Value)) ), Values),
    once(position_of(instance(0, 0, Move, Next, Theirs, Values, Swapped-Facts), Q)).

% seen_by(+P, ?Side, -Q): the position as if Side were White.
seen_by(P, white, P).
seen_by(P, black, Q) :- swapped(P, Q).

given(position(Facts-_, _, _, _, _, _, _), Fact) :- memberchk(Fact, Facts).

turned(Value, Value) :- memberchk(Value, [-, 0]).
turned(Ranks, Turned) :- \+ atom(Ranks), setof(R, Ours^( among(Ranks, Ours), R is 9 - Ours ), [First|Rest]), foldl(stacked, Rest, First, Turned).
turned(Square, Turned) :- relative(black, Square, Turned).
turned(Extras, Turned) :- atom_chars(Extras, Letters), maplist(turned_letter, Letters, Others), atom_chars(Turned, Others).

stacked(Rank, Lower, Lower+Rank).

turned_letter(Letter, Other) :- ( char_type(Letter, digit(Rank)) -> Ours is 9 - Rank, char_type(Other, digit(Ours)) ; Other = Letter ).

% ---- For a team's manager

% team_view(+P, -Q): the position as if the side to move were White.
team_view(P, Q) :- to_move(P, Side), once(seen_by(P, Side, Q)).

% proposal(+P, ?Member, -Move, -Other): the positions after that member's move and after its partner's, with the
% team as White. It fails unless a manager is being asked.
proposal(P, first, Move, Other) :- given(P, proposed(Move, Other)).
proposal(P, second, Move, Other) :- given(P, proposed(Other, Move)).

measures([nets, takes, risks, threatens, forks, allows_fork, allows_checks, mates, allows_mate, threatens_mate, draws,
          repeats, mobility, enemy_mobility, king_attack, king_danger, advances, centralises]).

measure(Move, Name, Value) :- given(Move, measured(Measures)), member(Name-Value, Measures).

exceeds(Move, Other, Name, Margin) :- measure(Move, Name, Ours), measure(Other, Name, Theirs), Ours - Theirs >= Margin.

% ---- What stands where

at(P, Written, Value) :-
    P = position(_, Row, Board, _, _, _, _),
    (   var(Written)
    ->  ( attribute_slot(Written, Slot), arg(Slot, Row, Value) ; square_slot(Written, Slot), arg(Slot, Board, Value) )
    ;   spelling(Written, Attribute)
    ->  attribute_slot(Attribute, Slot), arg(Slot, Row, Value)
    ;   square_slot(Written, Slot)
    ->  arg(Slot, Board, Value)
    ;   atom(Written), sub_atom(Written, _, _, _, '.')
    ->  relation_at(P, Written, Value)
    ).

at_any(P, Attribute, Values) :- at(P, Attribute, Value), memberchk(Value, Values).

piece(position(_, _, Board, Men, _, _, _), Side, Kind, Square) :-
    (   nonvar(Square)
    ->  square_slot(Square, Slot), arg(Slot, Board, Man), man(Man, Side, Kind, _)
    ;   man(_, Side, Kind, Slot), arg(Slot, Men, Squares), member(Square, Squares)
    ).

pawn(P, Side, Square) :- piece(P, Side, pawn, Square).

empty(position(_, _, Board, _, _, _, _), Square) :- square_slot(Square, Slot), arg(Slot, Board, -).

count(position(_, _, _, Men, _, _, _), Side, Kind, Count) :-
    man(_, Side, Kind, Slot), arg(Slot, Men, Squares), length(Squares, Length), Count = Length.

material(P, Side, Points) :-
    side(Side),
    aggregate_all(sum(Part), ( worth(Kind, Each), count(P, Side, Kind, Count), Part is Each * Count ), Sum),
    Points = Sum.

to_move(position(_, _, _, _, Side, _, _), Side).

move_number(position(_, _, _, _, _, Move, _), Move).

can_castle(position(_, _, _, _, _, _, Rights), Side, Wing) :- member(Side-Wing, Rights), atom(Wing).

% The pawn on Square has just made a double step, past an enemy pawn.
en_passant(position(_, _, _, _, _, _, Rights), Square) :-
    memberchk(Taker-en_passant(File), Rights), square(Square, File, _), relative_rank(Taker, Square, 5).

% Squares are named as if Side were White. A bare square means a pawn; others are as knight-f3.
has(P, Side, Men) :- side(Side), placed(Men, P, Side, Side).

faces(P, Side, Men) :- opponent(Side, Other), placed(Men, P, Side, Other).

placed([], _, _, _).
placed([Man|Men], P, Viewer, Ourser) :-
    ( Man = Kind-Written -> true ; Kind = pawn, Written = Man ),
    (   var(Written)
    ->  piece(P, Ourser, Kind, Square), relative(Viewer, Square, Written)
    ;   relative(Viewer, Written, Square), piece(P, Ourser, Kind, Square)
    ),
    placed(Men, P, Viewer, Ourser).

% ---- Attacks

attacks(P, From, To) :- attacker(P, _, _, From, To).

attacked(P, Side, Square) :- side(Side), square_slot(Square, _), \+ \+ attacker(P, Side, _, _, Square).

attacker(P, Side, Kind, From, To) :-
    piece(P, Side, Kind, From),
    ( leap(From, Side, Kind, To) ; slides(Kind, Way), line(From, To, Way, Between), all_empty(Between, P) ).

all_empty([], _).
all_empty([Square|Squares], P) :- empty(P, Square), all_empty(Squares, P).

in_check(P, Side) :- piece(P, Side, king, Square), opponent(Side, Other), attacked(P, Other, Square).

pin(P, From, Square, Behind) :-
    slides(Kind, Way), piece(P, Other, Kind, From), opponent(Other, Side),
    member(Dear, [king, queen, rook]), dearer(Dear, Kind), piece(P, Side, Dear, Behind),
    line(From, Behind, Way, Between), exclude(empty(P), Between, [Square]),
    piece(P, Side, Cheap, Square), dearer(Dear, Cheap).

dearer(king, _) :- !.
dearer(Kind, Than) :- worth(Kind, More), worth(Than, Less), More > Less.

pinned(P, Side, Square) :- pin(P, _, Square, Behind), piece(P, Side, king, Behind).

% ---- Files and pawns

pawn_on_file(position(_, Row, _, _, _, _, _), Side, File, Rank) :-
    side(Side), file_number(File, X),
    (   Side == white
    ->  Slot is X + 8, arg(Slot, Row, Ranks), among(Ranks, Rank)
    ;   Slot is X + 24, arg(Slot, Row, Ranks), among(Ranks, Ours), Rank is 9 - Ours
    ).

among(Lower+Top, Rank) :- !, ( among(Lower, Rank) ; Rank = Top ).
among(Rank, Rank) :- Rank > 0.

no_pawn(position(_, Row, _, _, _, _, _), Side, File) :-
    side(Side), file_number(File, X), ( Side == white -> Slot is X + 8 ; Slot is X + 24 ), arg(Slot, Row, 0).

open_file(P, File) :- no_pawn(P, white, File), no_pawn(P, black, File).

half_open_file(P, Side, File) :- no_pawn(P, Side, File), opponent(Side, Other), \+ no_pawn(P, Other, File).

isolated(P, Side, Square) :-
    pawn(P, Side, Square), square(Square, File, _),
    \+ ( next_file(File, Next), \+ no_pawn(P, Side, Next) ).

doubled(P, Side, Square) :-
    side(Side), ( var(Square) -> file(File) ; square(Square, File, _) ),
    file_number(File, X), ( Side == white -> Slot is X + 8 ; Slot is X + 24 ), arg(2, P, Row), arg(Slot, Row, _+_),
    pawn(P, Side, Square), square(Square, File, _).

passed(P, Side, Square) :-
    pawn(P, Side, Square), square(Square, File, _), relative_rank(Side, Square, Rank), opponent(Side, Other),
    \+ ( ( Near = File ; next_file(File, Near) ), pawn_on_file(P, Other, Near, Theirs), 9 - Theirs > Rank ),
    \+ en_passant(P, Square).

% Its neighbours have all gone ahead, and an enemy pawn guards the empty square in front of it.
backward(P, Side, Square) :-
    pawn(P, Side, Square), square(Square, File, _), relative_rank(Side, Square, Rank),
    \+ ( next_file(File, Next), pawn_on_file(P, Side, Next, Ours), Ours =< Rank ),
    \+ isolated(P, Side, Square),
    Ahead is Rank + 1, square(Written, File, Ahead), relative(Side, Written, Stop), empty(P, Stop),
    opponent(Side, Other), pawn_guards(P, Other, Stop).

pawn_guards(P, Side, Square) :-
    opponent(Side, Other), square_slot(Square, _), \+ \+ ( leap(Square, Other, pawn, From), pawn(P, Side, From) ).

% On the fourth to sixth rank, guarded by a pawn, with no enemy pawn that could come to attack it.
outpost(P, Side, Square) :-
    side(Side), square(Square, File, _), relative_rank(Side, Square, Rank), between(4, 6, Rank),
    pawn_guards(P, Side, Square), opponent(Side, Other),
    \+ ( next_file(File, Next), pawn_on_file(P, Other, Next, Theirs), 9 - Theirs > Rank ).

pawns_on_files(P, Side, Files, Count) :-
    side(Side), aggregate_all(count, ( pawn_on_file(P, Side, File, _), memberchk(File, Files) ), Found), Count = Found.
