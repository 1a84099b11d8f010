:- module(auditor_totals,
          [ total/4                     % +Function, ?Number, :Goal, -Total
          ]).

/** <module> Totals over related rows

An exported program that needs it gets a copy of all that follows this comment.
*/

:- use_module(library(lists), [sum_list/2]).
:- meta_predicate total(+, ?, 0, -).

%!  total(+Function, ?Number, :Goal, -Total) is semidet.
%
%   Total is the `sum` or the `mean` of Number over the solutions of Goal. There is no mean of none.
%   A whole Total is an integer, as a whole cell is.

total(Function, Number, Goal, Total) :-
    findall(Float, ( Goal, Float is float(Number) ), Floats),
    sum_list(Floats, Sum),
    length(Floats, Count),
    (   Function == sum
    ->  Value = Sum
    ;   Count > 0,
        Value is Sum / Count
    ),
    (   Value =:= float_integer_part(Value), abs(Value) < 1.0e18
    ->  Total is integer(Value)
    ;   Total = Value
    ).
