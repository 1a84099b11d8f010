:- module(auditor_same_value, [same_value/2]).

/** <module> Equality between two columns

An exported program that needs it gets a copy of all that follows this comment.
*/

:- use_module(library(unicode), [unicode_map/3]).
:- table folded/2.

%!  same_value(+A, +B) is semidet.
%
%   Two cells are equal. Text is compared without regard to case and spacing.

same_value(A, B) :-
    (   A == B
    ->  true
    ;   atom(A), atom(B),
        folded(A, Key), folded(B, Key)
    ).

folded(Text, Key) :-
    unicode_map(Text, Lower, [compose, casefold]),
    Spaces = " \t\n\v\f\r\x1c\\x1d\\x1e\\x1f\\x85\\xa0\\u1680\u2000\u2001\u2002\u2003\u2004\u2005\c
              \u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000",
    split_string(Lower, Spaces, "", Parts),
    findall(Part, (member(Part, Parts), Part \== ""), Key).
