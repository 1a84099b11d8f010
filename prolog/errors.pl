:- module(auditor_errors, [describe/2]).

/** <module> Prolog's errors in a user's terms */

%!  describe(+Error, -Text) is det.
%
%   Text leaves out the stack and the names of our modules.

describe(error(existence_error(procedure, Predicate), _), Text) :-
    !,
    strip_module(Predicate, _, Indicator),
    format(string(Text), "~q is neither defined nor a column that may be read", [Indicator]).
describe(error(resource_error(_), _), "Out of memory, as in an endless recursion") :- !.
describe(error(Formal, _), Text) :-
    !,
    message_to_string(error(Formal, _), Text).
describe(Ball, Text) :-
    format(string(Text), "~q was thrown and not caught", [Ball]).
