% Heeffer's CCAS, as plainly as it can be said. It needs rel/2, position/2 and at/3.
% A pattern is a list of Attribute=Value. Least is the fewest instances that must match.
% Lists with relations are refused: it could not keep two selectors to the same piece.

% ccas(+Algorithm, +Least, -Pattern, -Count), where Algorithm is permutation or backtracking.
ccas(Algorithm, Least, Pattern, Count) :-
    forall(( rel(First, Rest), member(Name, [First|Rest]), sub_atom(Name, _, _, _, '.') ),
           domain_error(list_without_relations, rel(First, Rest))),
    findall(P, position(_, P), Everything),
    rel(Key, Relevant),
    narrowed(Key, Least, Everything, Value, Matching),
    grown(Algorithm, Relevant, Least, Matching, Selectors, Count),
    Pattern = [Key=Value|Selectors].

% The instances in which an attribute has one of its frequent values.
narrowed(Attribute, Least, Instances, Value, Matching) :-
    setof(Seen, P^( member(P, Instances), at(P, Attribute, Seen) ), Values),
    member(Value, Values),
    include(has_value(Attribute, Value), Instances, Matching),
    length(Matching, Count),
    Count >= Least.

has_value(Attribute, Value, P) :- at(P, Attribute, Value).

% Stop here, or add a selector on a later attribute.
grown(_, _, _, Matching, [], Count) :- length(Matching, Count).
grown(Algorithm, Relevant, Least, Instances, [Attribute=Value|Selectors], Count) :-
    next_attribute(Algorithm, Relevant, Attribute, Later),
    narrowed(Attribute, Least, Instances, Value, Matching),
    grown(Algorithm, Later, Least, Matching, Selectors, Count).

% Backtracking never skips an attribute; permutation may skip any.
next_attribute(backtracking, [Attribute|Later], Attribute, Later).
next_attribute(permutation, Relevant, Attribute, Later) :- append(_, [Attribute|Later], Relevant).
