% From clauses to a boolean circuit, by running them on a position that is not known.
%
% A goal about the position succeeds once for each way in which it could, and adds what must then be true to
% the *path*. Any other goal is simply called. Where that is not enough (a cut, a findall, an error, too many
% steps) the path ends in *doubt*. A concept so gives two outputs: where it holds, and where Prolog must decide.
%
% A literal is the number of a node, negative for its negation. Node 1 is true.
:- module(tabiya_compiling, []).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(occurs)).
:- use_module(library(pairs)).

:- multifile(tabiya_server:answer/2).
:- dynamic((made/1, labels/2, visited/1)).

deepest(200).

% Wanted is a list of Id-Swapped. Labels has Relation-Values for every relation.
tabiya_server:answer(circuit(Key, Labels, Wanted), [Leaves, ascii(Gates), Outputs]) :-
    retractall(made(_)), retractall(labels(_, _)),
    forall(member(Name-Values, Labels), assertz(labels(Name, Values))),
    trie_new(Table), nb_setval(table, Table), nb_setval(next_node, 2),
    maplist(outputs(Key), Wanted, Outputs),
    findall([Node|Leaf], retract(made(leaf(Node, Leaf))), Leaves),
    findall(Gate, retract(made(gate(Gate))), All), format(atom(Gates), '~w', [All]).
tabiya_server:answer(needs_moves(Key, Ids), Needing) :- include(needs_moves(Key), Ids, Needing).
tabiya_server:answer(goal_needs_moves(Key), Needs) :-
    retractall(visited(_)), ( reaches(Key, goal(_, _), Goal), about_moves(Goal) -> Needs = 1 ; Needs = 0 ).
tabiya_server:answer(handed_to(Key, Ids), Numbers) :-
    findall(concept(Name, _), ( member(Id, Ids), once(tabiya_server:named(Id, Key, Name)) ), Goals), handed_to(Key, Goals, Numbers).
tabiya_server:answer(handed_to_goal(Key), Numbers) :- handed_to(Key, [goal(_, _)], Numbers).
tabiya_server:answer(test_combinations(Key, Ids), Testing) :- include(tests_combination(Key), Ids, Testing).
tabiya_server:answer(structures(Key, Ids), Structures) :- maplist(structures(Key), Ids, Structures).

outputs(Key, Id-Swapped, [Holds, Doubt]) :-
    once(tabiya_server:named(Id, Key, Name)), unknown_position(Swapped, P),
    tabiya_server:inference_limit(Limit), statistics(inferences, Now),
    Deadline is Now + Limit, nb_setval(deadline, Deadline), Most is 3 * Limit,
    (   catch(call_with_inference_limit(truth(concept(Name, P), in(Key, any, 0), Holds, Doubt), Most, Result), _, fail),
        Result \== inference_limit_exceeded
    ->  true
    ;   Holds = -1, Doubt = 1
    ).

% The position is a variable that nothing may bind.
unknown_position(Swapped, P) :- put_attr(P, tabiya_compiling, Swapped).

is_position(P, Swapped) :- get_attr(P, tabiya_compiling, Swapped).

attr_unify_hook(Swapped, Other) :- ( is_position(Other, Swapped) -> true ; throw(position_taken_apart) ).

% ---- Running goals

% solve(+Goal, +Context, +Path0, -Path). Context is in(Module, Mode, Depth); in the mode `any`, it does not
% matter how often a solution is found. A path is a list of literals and of Square-Man, or doubt(List).
solve(_, _, doubt(Path), doubt(Path)) :- !.
solve(true, _, Path, Path) :- !.
solve((A, B), In, Path0, Path) :- !, solve(A, In, Path0, Path1), solve(B, In, Path1, Path).
solve((If -> Then ; Else), In, Path0, Path) :- !, branch(If, Then, Else, In, Path0, Path).
solve((_ *-> _ ; _), _, Path, doubt(Path)) :- !.
solve((A ; B), In, Path0, Path) :- !, ( solve(A, In, Path0, Path) ; solve(B, In, Path0, Path) ).
solve((If -> Then), In, Path0, Path) :- !, branch(If, Then, fail, In, Path0, Path).
solve((_ *-> _), _, Path, doubt(Path)) :- !.
solve(!, _, Path, doubt(Path)) :- !.
solve(_, _, Path, doubt(Path)) :- statistics(inferences, Now), nb_getval(deadline, Deadline), Now > Deadline, !.
solve(Goal, in(Module, _, _), Path0, Path) :-
    term_attvars(Goal, []), !, catch(( Module:Goal, Path = Path0 ), error(_, _), Path = doubt(Path0)).
solve(A = B, _, Path, Path) :- !, A = B.
solve(\+ \+ Goal, In, Path0, Path) :- !, truth(Goal, In, Holds, Doubt), unless(Doubt, also(Holds), Path0, Path).
solve(\+ Goal, In, Path0, Path) :- !, truth(Goal, In, Holds, Doubt), Fails is -Holds, unless(Doubt, also(Fails), Path0, Path).
solve(aggregate_all(Count, Goal, Number), In, Path0, Path) :- Count == count, !, tally(1, Goal, 40, Number, In, Path0, Path).
solve(tally(Weight, Goal, Most, Number), In, Path0, Path) :- In = in(tabiya_vocabulary, _, _), !,
    tally(Weight, Goal, Most, Number, In, Path0, Path).
solve(Goal, In, Path0, Path) :- control(Goal, Plain), !, solve(Plain, In, Path0, Path).
solve(Goal, in(_, Mode, Depth), Path0, Path) :- stand_in(Goal, Body), !, solve(Body, in(tabiya_vocabulary, Mode, Depth), Path0, Path).
solve(Goal, In, Path0, Path) :- is_basic(Goal, In), arg(1, Goal, P), is_position(P, Swapped), !, basic(Goal, Swapped, Path0, Path).
solve(Goal, In, Path0, Path) :- In = in(_, any, _), binds_nothing(Goal), !,
    outcome(unfold(Goal), In, Holds, Doubt), unless(Doubt, also(Holds), Path0, Path).
solve(Goal, In, Path0, Path) :- unfold(Goal, In, Path0, Path).

unfold(Goal, in(Module, Mode, Depth), Path0, Path) :-
    (   deepest(Deepest), Depth < Deepest, predicate_property(Module:Goal, implementation_module(Home)),
        memberchk(Home, [Module, tabiya_vocabulary])
    ->  Deeper is Depth + 1, clause(Home:Goal, Body), solve(Body, in(Home, Mode, Deeper), Path0, Path)
    ;   Path = doubt(Path0)
    ).

control(not(Goal), \+ Goal).
control(forall(Each, Test), \+ ( Each, \+ Test )).
control(once(Goal), ( Goal -> true )).
control(ignore(Goal), ( Goal -> true ; true )).
control(call(Goal), Goal).

binds_nothing(Goal) :- term_variables(Goal, Variables), maplist(is_position, Variables, _).

% Which solution of a condition comes first depends on the position, so one that binds anything is in doubt.
branch(If, Then, Else, In, Path0, Path) :-
    (   term_attvars(If, [])
    ->  In = in(Module, _, _),
        catch(( Module:If -> Next = Then ; Next = Else ), error(_, _), Next = !), solve(Next, In, Path0, Path)
    ;   truth(If, In, Holds, Doubt), Fails is -Holds,
        (   unless(Doubt, also(Holds), Path0, Path1), ( binds_nothing(If) -> Next = Then ; Next = ! )
        ;   also(Fails, Path0, Path1), Next = Else
        ),
        solve(Next, In, Path1, Path)
    ).

% Where a goal has a solution, and where that is in doubt.
truth(Goal, In, Holds, Doubt) :- outcome(solve(Goal), In, Holds, Doubt).

outcome(Run, in(Module, _, Depth), Holds, Doubt) :-
    remembered(Module-Run, any_path(Run, in(Module, any, Depth)), Found) -> Found = Holds-Doubt ; Holds = -1, Doubt = 1.

any_path(Run, In, Holds-Doubt) :-
    findall(1-Path, call(Run, In, [], Path), Paths), outcomes(Paths, Sure, Doubt), pairs_values(Sure, Literals), any_of(Literals, Holds).

% Work gives Value once for all the variants of About. It fails if About has a constraint, as from dif/2.
remembered(About, Work, Value) :-
    term_attvars(About, Positions), maplist(is_position, Positions, Views), copy_term_nat(About-Positions, Bare),
    nb_getval(table, Table),
    ( trie_lookup(Table, Bare-Views, Value) -> true ; call(Work, Value), trie_update(Table, Bare-Views, Value) ).

outcomes(Paths, Sure, Doubt) :-
    findall(Weight-Literal, ( member(Weight-Path, Paths), Path \= doubt(_), path_literal(Path, Literal) ), Sure),
    findall(Literal, ( member(_-doubt(Path), Paths), path_literal(Path, Literal) ), Doubts), any_of(Doubts, Doubt).

% Number is the sum of Weight over the solutions. An unbound one is tried up to Most, and is in doubt past that.
tally(Weight, Goal, Most, Number, in(Module, _, Depth), Path0, Path) :-
    (   remembered(Module-sum(Weight, Goal), summed(Weight, Goal, in(Module, each, Depth)), Found)
    ->  Found = sum(Sum, Greatest, Doubt), unless(Doubt, total(Sum, Greatest, Most, Number), Path0, Path)
    ;   Path = doubt(Path0)
    ).

summed(Weight, Goal, In, sum(Sum-Width, Greatest, Doubt)) :-
    findall(Weight-Path, solve(Goal, In, [], Path), Paths), outcomes(Paths, Terms, Doubt),
    pairs_keys(Terms, Weights), sum_list(Weights, Greatest), Width is msb(Greatest \/ 1) + 1,
    findall([Literal, Bit], ( member(Each-Literal, Terms), between(0, Width, Bit), Each >> Bit /\ 1 =:= 1 ), Addends),
    append(Addends, Inputs), node(sum(Width, Inputs), Sum).

total(Sum, Greatest, _, Number, Path0, Path) :-
    integer(Number), !, between(0, Greatest, Number), equals(Sum, Number, Literal), also(Literal, Path0, Path).
total(Sum, Greatest, Most, Number, Path0, Path) :-
    Top is min(Greatest, Most), numlist(0, Top, Numbers), maplist(equals(Sum), Numbers, Literals),
    ( Top < Greatest -> any_of(Literals, Within), Beyond is -Within ; Beyond = -1 ),
    unless(Beyond, one_of(Numbers, Literals, Number), Path0, Path).

one_of(Values, Literals, Value, Path0, Path) :- pairs_keys_values(Pairs, Values, Literals), member(Value-Literal, Pairs), also(Literal, Path0, Path).

equals(Sum-Width, Number, Literal) :-
    findall(Bit, ( between(1, Width, Place), Bit is (Sum + Place - 1) * (2 * (Number >> (Place - 1) /\ 1) - 1) ), Bits),
    all_of(Bits, Literal).

also(1, Path, Path) :- !.
also(Literal, Path, [Literal|Path]) :- Literal \== -1.

unless(Doubt, Step, Path0, Path) :- ( also(Doubt, Path0, Doubtful), Path = doubt(Doubtful) ; call(Step, Path0, Path) ).

% ---- The vocabulary's predicates that take a position apart, or that search the men before the geometry

stand_in(pawn(P, Side, Square), piece(P, Side, pawn, Square)).
stand_in(count(P, Side, Kind, Count), ( man(_, Side, Kind, _), tally(1, piece(P, Side, Kind, _), 8, Count) )).
stand_in(material(P, Side, Points), ( side(Side), tally(Each, ( worth(Kind, Each), piece(P, Side, Kind, _) ), 50, Points) )).
stand_in(pawn_on_file(P, Side, File, Rank),
         ( side(Side), square(Written, File, Rank), relative(Side, Written, Square), piece(P, Side, pawn, Square) )).
stand_in(doubled(P, Side, Square),
         ( pawn(P, Side, Square), square(Square, File, _), \+ \+ ( square(Twin, File, _), Twin \== Square, pawn(P, Side, Twin) ) )).
stand_in(pin(P, From, Square, Behind),
         ( piece(P, Side, Dear, Behind), memberchk(Dear, [king, queen, rook]), opponent(Side, Other),
           slides(Kind, Way), dearer(Dear, Kind), line(From, Behind, Way, Between), select(Square, Between, Rest),
           vacant(P, Rest), piece(P, Other, Kind, From), piece(P, Side, Cheap, Square), dearer(Dear, Cheap) )).
stand_in(pinned(P, Side, Square),
         ( piece(P, Side, king, King), opponent(Side, Other), ( line(King, From, Way, Between), select(Square, Between, Rest) ),
           vacant(P, Rest), \+ \+ ( slides(Kind, Way), piece(P, Other, Kind, From) ), \+ \+ piece(P, Side, _, Square) )).

is_basic(vacant(_, _), in(Module, _, _)) :- !, Module == tabiya_vocabulary.
is_basic(Goal, _) :-
    functor(Goal, Name, Arity),
    memberchk(Name/Arity, [piece/4, empty/2, attacker/5, at/3, no_pawn/3, relation/4, pattern/2, plan/3, stands/2,
                           can_play/3, combination/2, en_passant/2, to_move/2, move_number/2, can_castle/3, swapped/2]).

basic(piece(_, Side, Kind, Square), Swapped, Path0, Path) :-
    tabiya_vocabulary:( man(Man, Side, Kind, _), square(Square, _, Rank) ),
    ( Kind == pawn -> Rank > 1, Rank < 8 ; true ), stands(Swapped, Man, Square, Path0, Path).
basic(empty(_, Square), Swapped, Path0, Path) :- tabiya_vocabulary:square_slot(Square, _), stands(Swapped, -, Square, Path0, Path).
basic(vacant(_, Squares), Swapped, Path0, Path) :- foldl(stands(Swapped, -), Squares, Path0, Path).
basic(attacker(P, Side, Kind, From, To), Swapped, Path0, Path) :-
    tabiya_vocabulary:( leap(From, Side, Kind, To), Between = [] ; slides(Kind, Way), line(From, To, Way, Between) ),
    basic(piece(P, Side, Kind, From), Swapped, Path0, Path1), foldl(stands(Swapped, -), Between, Path1, Path).
basic(no_pawn(_, Side, File), Swapped, Path0, Path) :-
    tabiya_vocabulary:( side(Side), file(File) ), sub_atom(Side, 0, 1, _, Letter),
    atomic_list_concat([Letter, File, p], Attribute), leaf([selector, Attribute, '0'], Swapped, Path0, Path).
basic(at(_, Written, Value), Swapped, Path0, Path) :-
    (   \+ atom(Written)
    ->  Path = doubt(Path0)
    ;   atomic_list_concat([_, Name], '.', Written), labels(Name, Labels)
    ->  labelled(Written, Labels, Value, Swapped, Path0, Path)
    ;   tabiya_vocabulary:square_slot(Written, _)
    ->  ( Value = (-) ; tabiya_vocabulary:man(Value, _, _, _) ), stands(Swapped, Value, Written, Path0, Path)
    ;   tabiya_vocabulary:spelling(Written, Attribute), \+ memberchk(Attribute, [wX, bX])
    ->  attribute_value(Attribute, Value), format(atom(Text), '~w', [Value]), leaf([selector, Attribute, Text], Swapped, Path0, Path)
    ;   Path = doubt(Path0)
    ).
basic(relation(_, Square, Name, Value), Swapped, Path0, Path) :-
    (   atom(Name), tabiya_vocabulary:piece_relations(Names), memberchk(Name, Names)
    ->  tabiya_vocabulary:square_slot(Square, _), atomic_list_concat([Square, Name], '.', Attribute),
        labels(Name, Labels), labelled(Attribute, Labels, Value, Swapped, Path0, Path)
    ;   Path = doubt(Path0)
    ).
basic(pattern(_, Text), Swapped, Path0, Path) :- leaf([pattern, Text, ''], Swapped, Path0, Path).
basic(stands(_, Number), Swapped, Path0, Path) :- leaf([stands, Number, ''], Swapped, Path0, Path).
basic(plan(_, Text, Within), Swapped, Path0, Path) :- leaf([plan, Text, Within], Swapped, Path0, Path).
basic(can_play(_, Move, Text), Swapped, Path0, Path) :- leaf([can_play, Move, Text], Swapped, Path0, Path).
basic(combination(_, Text), Swapped, Path0, Path) :- leaf([combination, Text, ''], Swapped, Path0, Path).
basic(to_move(_, Side), Swapped, Path0, Path) :-
    tabiya_vocabulary:side(Side), atom_concat(Side, '.to_move', Attribute), leaf([selector, Attribute, yes], Swapped, Path0, Path).
basic(can_castle(_, Side, Wing), Swapped, Path0, Path) :-
    tabiya_vocabulary:side(Side), member(Wing, [kingside, queenside]), leaf([castling, Side, Wing], Swapped, Path0, Path).
basic(en_passant(_, Square), Swapped, Path0, Path) :-
    tabiya_vocabulary:( member(Rank, [4, 5]), square(Square, _, Rank) ), leaf([en_passant, Square, ''], Swapped, Path0, Path).
basic(move_number(_, Number), _, Path0, Path) :-
    findall(Bit, ( between(0, 15, Place), node(leaf([move_number, Place, '', 0]), Node), Bit = [Node, Place] ), Bits),
    append(Bits, Inputs), node(sum(16, Inputs), Sum), total(Sum-16, 0xFFFF, 150, Number, Path0, Path).
basic(swapped(_, Q), Swapped, Path, Path) :- Back is 1 - Swapped, unknown_position(Back, Turned), Q = Turned.

labelled(Attribute, Labels, Value, Swapped, Path0, Path) :-
    member(Label, Labels), tabiya_vocabulary:label_term(Label, Value), leaf([selector, Attribute, Label], Swapped, Path0, Path).

attribute_value(Attribute, Value) :-
    (   sub_atom(Attribute, _, 1, 0, p)
    ->  ( Value = 0 ; some_of([2, 3, 4, 5, 6, 7], [First|Rest]), foldl(tabiya_vocabulary:stacked, Rest, First, Value) )
    ;   ( Value = (-) ; tabiya_vocabulary:square_slot(Value, _) )
    ).

some_of([], []).
some_of([Item|Items], Some) :- ( Some = [Item|Rest] ; Some = Rest ), some_of(Items, Rest).

% A path that says what is on a square is never continued with something else there.
stands(0, Man, Square, Path0, Path) :- ( memberchk(Square-Known, Path0) -> Man == Known, Path = Path0 ; Path = [Square-Man|Path0] ).
stands(1, Man, Square, Path0, Path) :-
    once(tabiya_vocabulary:( relative(black, Square, Turned), ( man(Man, Side, Kind, _), opponent(Side, Other), man(Twin, Other, Kind, _) ; Twin = Man ) )),
    stands(0, Twin, Turned, Path0, Path).

leaf([Kind, First, Second], Swapped, Path, [Node|Path]) :- node(leaf([Kind, First, Second, Swapped]), Node).

% ---- Nodes. A gate is [Node, 0|Literals] for a conjunction. A sum is [Node, Width|Inputs], and takes a node for each bit.

path_literal(Path, Literal) :- maplist(step_literal, Path, Literals), all_of(Literals, Literal).

step_literal(Square-Man, Node) :- !, node(leaf([selector, Square, Man, 0]), Node).
step_literal(Literal, Literal).

all_of(Literals, Literal) :-
    sort(Literals, Sorted), ( selectchk(1, Sorted, Inputs) -> true ; Inputs = Sorted ),
    (   Inputs == [] -> Literal = 1
    ;   Inputs = [Literal] -> true
    ;   memberchk(-1, Inputs) -> Literal = -1
    ;   node(and(Inputs), Literal)
    ).

any_of(Literals, Literal) :- maplist(negation, Literals, Negated), all_of(Negated, None), Literal is -None.

negation(Literal, Negated) :- Negated is -Literal.

node(What, Node) :-
    nb_getval(table, Table),
    (   trie_lookup(Table, What, Found)
    ->  Node = Found
    ;   nb_getval(next_node, Node), shape(What, Node, Width, Made),
        Next is Node + Width, nb_setval(next_node, Next), assertz(made(Made)), trie_insert(Table, What, Node)
    ).

shape(leaf(Leaf), Node, 1, leaf(Node, Leaf)).
shape(and(Inputs), Node, 1, gate([Node, 0|Inputs])).
shape(sum(Width, Inputs), Node, Width, gate([Node, Width|Inputs])).

% ---- What a concept can reach: something that is handed over with the position, or a structure that must stand

needs_moves(Key, Id) :- once(( reached(Key, Id, Goal), about_moves(Goal) )).

about_moves(given(_, _)).
about_moves(Attribute) :- atom(Attribute), atomic_list_concat([Subject, _], '.', Attribute), tabiya_vocabulary:move_subject(Subject).

handed_to(Key, Goals, Numbers) :-
    retractall(visited(_)), findall(Number, ( member(Goal, Goals), reaches(Key, Goal, given(_, Number)), integer(Number) ), Numbers).

tests_combination(Key, Id) :- once(reached(Key, Id, combination(_, _))).

structures(Key, Id, Structures) :-
    findall(Used, ( reached(Key, Id, Goal), Goal = concept(Name, _), clause(Key:must_stand(Name), true),
                    tabiya_server:named(Used, Key, Name) ), All),
    sort(All, Structures).

reached(Key, Id, Goal) :- retractall(visited(_)), once(tabiya_server:named(Id, Key, Name)), reaches(Key, concept(Name, _), Goal).

reaches(_, Goal, Goal).
reaches(Key, Goal, Reached) :-
    functor(Goal, Name, Given), current_predicate(Key:Name/Arity), Arity >= Given, functor(Head, Name, Arity),
    predicate_property(Key:Head, implementation_module(Key)), ( Arity == Given -> copy_term(Goal, Head) ; true ),
    clause(Key:Head, _, Clause), \+ visited(Clause), assertz(visited(Clause)),
    clause(_, Body, Clause), sub_term(Inner, Body), callable(Inner), reaches(Key, Inner, Reached).
