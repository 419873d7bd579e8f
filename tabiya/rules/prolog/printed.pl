% For exported files alone: pattern/2, plan/3, can_play/3 and combination/2 for text that no rule mentions.
% A pattern must be in its printed form.

pattern(P, Text) :- printed_goals(Text, P0-Goals), P0 = P, maplist(call, Goals).

plan(_, Text, _) :- domain_error(plan_in_the_exported_rules, Text).

can_play(_, Move, Text) :- domain_error(move_in_the_exported_rules, Move-Text).

combination(_, Text) :- domain_error(combination_in_the_exported_rules, Text).

:- table printed_goals/2.

printed_goals(Text, P-Goals) :-
    split_string(Text, "&", " []", Parts), maplist(printed_selector, Parts, Pairs),
    keysort(Pairs, Sorted), group_pairs_by_key(Sorted, Groups), maplist(printed_goal(P), Groups, Goals).

% Subject-Test; the subject of an attribute that is no relation is `board`.
printed_selector(Part, Subject-Test) :-
    (   member(Mark-Sign, ['!='-(\=), (=)-(=)]), atomic_list_concat([Attribute, Values], Mark, Part)
    ->  atomic_list_concat(Labels, '|', Values)
    ;   domain_error(selector, Part)
    ),
    (   atomic_list_concat([Subject, Name], '.', Attribute) -> true
    ;   ( spelling(Attribute, _) ; square_slot(Attribute, _) ) -> Subject-Name = board-Attribute
    ;   domain_error(attribute, Attribute)
    ),
    Test =.. [Sign, Name, Labels].

printed_goal(P, board-Tests, maplist(plain_test(P), Tests)) :- !.
printed_goal(P, Subject-Tests, satisfies(P, Subject, Tests)).

plain_test(P, Name=Labels) :- at(P, Name, Value), format(atom(Label), '~w', [Value]), memberchk(Label, Labels).
plain_test(P, Name\=Labels) :- \+ plain_test(P, Name=Labels).
