% Learns rules for one group. Each answer set is one rule: the conditions in use/1.
%
% The task:
%   cell(Column, Row, Value)       a column relation
%   missing(Column, Row)
%   point(Column, Value)           a decision point for equality
%   cut(Column, Value)             a decision point for operators
%   holds(Column, Op, A)           an operator, grounded on the column's values
%   holds(Column, Op, A, B)
%   pos(Row, Weight)               a member of the group
%   neg(Row, Weight)               anyone else
% The bias:
%   size(N)                        conditions in a rule, one a column
%   hits(Weight)                   the least weight of members that a rule covers
%   precision(PerMille)            the least share of members in what it covers
%   settled(Set, Column)           sets of columns whose proxy leaves no room for a longer rule

#defined missing/2.  #defined point/2.  #defined cut/2.
#defined holds/3.    #defined holds/4.  #defined settled/2.

% A missing cell acts as one more value, which only the test for it accepts.
has(C, R, V) :- cell(C, R, V).
has(C, R, (missing,)) :- missing(C, R).
value(C, V) :- has(C, _, V).

accepts(C, equals(V), V) :- point(C, V).
accepts(C, missing, (missing,)) :- missing(C, _).
accepts(C, test(Op), V) :- holds(C, Op, V), value(C, V).
accepts(C, left(Op, K), V) :- holds(C, Op, V, K), cut(C, K), value(C, V).
accepts(C, right(Op, K), V) :- holds(C, Op, K, V), cut(C, K), value(C, V).

% A further condition only loses rows, so each must reach the recall alone.
mass(C, V, M) :- value(C, V), M = #sum { W, R : has(C, R, V), pos(R, W) }.
test(C, T) :- accepts(C, T, _).
viable(C, T) :- test(C, T), hits(H), #sum { M, V : accepts(C, T, V), mass(C, V, M) } >= H.
column(C) :- viable(C, _).

{ uses(C) : column(C) } = N :- size(N).
{ use((C, T)) : viable(C, T) } = 1 :- uses(C).
:- settled(S, _), uses(C) : settled(S, C).

passes(C, V) :- use((C, T)), accepts(C, T, V).
rejects(C, V) :- uses(C), value(C, V), not passes(C, V).
out(R) :- has(C, R, V), rejects(C, V).

:- hits(H), #sum { W, R : pos(R, W), not out(R) } < H.

% TP / (TP + FP) >= P is linear: each member earns 1 - P, and anyone else costs P.
worth(R, W * (1000 - P)) :- pos(R, W), precision(P).
worth(R, -W * P) :- neg(R, W), precision(P).
:- #sum { W, R : worth(R, W), not out(R) } < 0.

% Everything else follows from the conditions, so the solver branches on those alone.
#heuristic uses(C) : column(C). [2, true]
#heuristic use((C, T)) : viable(C, T). [1, true]

#show use/1.
