:- module(auditor_inside_cells,
          [ cell_date/3,                % +Date, +Part, -Value
            cell_piece/3,               % +Text, +Piece, -Value
            cell_has/3,                 % +Text, +Unit, +Items
            cell_number/3,              % +Text, +Mark, -Number
            cell_arithmetic/4           % +Left, +Sign, +Right, -Number
          ]).

/** <module> What lies inside a cell

An exported program that needs it gets a copy of all that follows this comment.
*/

:- use_module(library(date), [day_of_the_week/2]).
:- use_module(library(lists), [append/2, append/3, last/2, member/2, nth1/3]).
:- use_module(library(unicode), [unicode_map/3, unicode_property/2]).

%!  cell_date(+Date, +Part, -Value) is det.
%
%   Value is the `weekday`, `month` or `hour` of an ISO date, which may have a time.

cell_date(Date, Part, Value) :-
    split_string(Date, "-T:", "", Fields),
    cell_date_field(Part, Fields, Value).

cell_date_field(month, [_, Text|_], Month) :-
    number_string(Month, Text).
cell_date_field(hour, Fields, Hour) :-
    (   nth1(4, Fields, Text)
    ->  number_string(Hour, Text)
    ;   Hour = 0
    ).
cell_date_field(weekday, [Y, M, D|_], Name) :-
    number_string(Year, Y), number_string(Month, M), number_string(Day, D),
    Shifted is 2000 + Year mod 400,     % the calendar repeats, and day_of_the_week/2 needs a recent year
    day_of_the_week(date(Shifted, Month, Day), Number),
    nth1(Number, ['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'], Name).

%!  cell_piece(+Text, +Piece, -Value) is semidet.
%
%   Piece is first(Count), last(Count), first(word), last(word) or `domain`. Value is in lower case.

cell_piece(Text, Piece, Value) :-
    atom_codes(Text, Codes),
    once(cell_cut(Piece, Codes, Cut)),
    cell_lower(Cut, Value).

cell_cut(first(word), Codes, Word) :- !,
    cell_runs(Codes, [Word|_]).
cell_cut(last(word), Codes, Word) :- !,
    cell_runs(Codes, Words),
    last(Words, Word).
cell_cut(first(Count), Codes, Start) :-
    length(Start, Count),
    append(Start, _, Codes).
cell_cut(last(Count), Codes, End) :-
    length(End, Count),
    append(_, End, Codes).
cell_cut(domain, Codes, Domain) :- !,
    append(_, [0'@|Domain], Codes),
    \+ memberchk(0'@, Domain), !,
    Domain \== [].
cell_cut(_, Codes, Codes).

cell_lower(Codes, Lower) :-
    atom_codes(Text, Codes),
    unicode_map(Text, Lower, [casefold]).

%!  cell_has(+Text, +Unit, +Items) is semidet.
%
%   Text has a `word` or an `option` that, in lower case, is one of Items.

cell_has(Text, Unit, Items) :-
    cell_item(Unit, Text, Item),
    cell_lower(Item, Lower),
    memberchk(Lower, Items),
    !.

cell_item(option, Text, Option) :-
    split_string(Text, ";,|\n", " \t\r[]'\"", Options),
    member(String, Options),
    string_codes(String, Option),
    Option \== [].
cell_item(word, Text, Word) :-
    atom_codes(Text, Codes),
    cell_runs(Codes, Runs),
    member(Run, Runs),
    cell_word(Run, Word).

% The longest runs of letters, marks and digits.
cell_runs([], []).
cell_runs([Code|Codes], Runs) :-
    (   cell_letter(Code)
    ->  cell_span(Codes, cell_letter, Run, Rest),
        Runs = [[Code|Run]|More]
    ;   Rest = Codes,
        Runs = More
    ),
    cell_runs(Rest, More).

cell_span([Code|Codes], Test, [Code|Span], Rest) :-
    call(Test, Code),
    !,
    cell_span(Codes, Test, Span, Rest).
cell_span(Rest, _, [], Rest).

cell_letter(Code) :-
    (   Code < 128
    ->  code_type(Code, alnum)
    ;   unicode_property(Code, category(Category)), Category \== 'Cn'
    ->  sub_atom(Category, 0, 1, _, Class),
        memberchk(Class, ['L', 'M', 'N'])
    ;   code_type(Code, prolog_identifier_continue)     % newer than the tables of library(unicode)
    ).

% Where a script has no spaces, each character and each pair of neighbours counts as a word.
cell_word([Code|Codes], Word) :-
    (   cell_spaced(Code)
    ->  cell_span(Codes, cell_spaced, Span, Rest),
        (   Word = [Code|Span]
        ;   cell_word(Rest, Word)
        )
    ;   (   Word = [Code]
        ;   Codes = [Next|_], \+ cell_spaced(Next), Word = [Code, Next]
        ;   cell_word(Codes, Word)
        )
    ).

cell_spaced(Code) :-
    \+ ( Code >= 0x0e00,
         member(Low-High, [0x0e00-0x0eff, 0x1000-0x109f, 0x1780-0x17ff, 0x3040-0x30ff, 0x3400-0x9fff]),
         between(Low, High, Code)
       ).

%!  cell_number(+Text, +Mark, -Number) is semidet.
%
%   Text is a number whose decimal mark is a `point` or a `comma`. It may stand beside a currency or percent
%   sign, or before one word, as in "12 kg".

cell_number(Number, _, Number) :-
    number(Number),
    !.
cell_number(Text, Mark, Number) :-
    memberchk(Mark-Decimal-Group, [point-0'.-0',, comma-0',-0'.]),
    split_string(Text, "", " $\u20ac\u00a3\u00a5\u20b9%", [Bare]),
    string_codes(Bare, Codes),
    once(phrase(cell_amount(Decimal, Group, Parts), Codes)),
    append(Parts, Plain),
    number_codes(Float, Plain),
    cell_canonical(Float, Number).

cell_amount(Decimal, Group, [Sign, `0`, Whole, `.`, Fraction, `0`, Exponent]) -->
    cell_sign(Sign),
    cell_whole(Group, Whole),
    (   [Decimal], cell_digits(1, inf, Fraction)
    ;   { Whole \== [], Fraction = [] }
    ),
    cell_exponent(Exponent),
    cell_unit.

cell_sign(`-`) --> `-`.
cell_sign([]) --> `+` ; [].

cell_whole(_, Digits) --> cell_digits(0, 15, Digits).
cell_whole(Group, Digits) -->
    cell_digits(1, 3, First),
    { between(1, 4, Count), length(Rest, Count) },
    cell_thousands(Rest, Group),
    { append([First|Rest], Digits) }.

cell_thousands([], _) --> [].
cell_thousands([Digits|More], Group) -->
    [Code],
    { memberchk(Code, [Group|` '`]) },
    cell_digits(3, 3, Digits),
    cell_thousands(More, Group).

cell_exponent([0'e|Signed]) -->
    ( `e` ; `E` ),
    cell_sign(Sign),
    cell_digits(1, 2, Digits),
    { append(Sign, Digits, Signed) }.
cell_exponent([]) --> [].

cell_unit --> [].
cell_unit --> ` `, cell_run(cell_ascii(alpha), [_|_]).

cell_digits(Least, Most, Digits) -->
    cell_run(cell_ascii(digit), Digits),
    { length(Digits, Count), between(Least, Most, Count) }.

% The longest run of codes that pass the test.
cell_run(Test, Run, Codes, Rest) :-
    cell_span(Codes, Test, Span, After),
    Run-Rest = Span-After.

cell_ascii(digit, Code) :- between(0'0, 0'9, Code).
cell_ascii(alpha, Code) :- between(0'a, 0'z, Code) ; between(0'A, 0'Z, Code).

%!  cell_arithmetic(+Left, +Sign, +Right, -Number) is semidet.
%
%   Number is rounded to nine decimals. It fails unless all three are finite.

cell_arithmetic(Left, Sign, Right, Number) :-
    abs(Left) < inf, abs(Right) < inf,
    Exact =.. [Sign, float(Left), float(Right)],
    catch(Float is float(floor(Exact * 1.0e9 + 0.5)) / 1.0e9, error(evaluation_error(_), _), fail),
    cell_canonical(Float, Number).

% A whole number is an integer, as it is in a clause.
cell_canonical(Float, Number) :-
    (   float_fractional_part(Float) =:= 0, abs(Float) =< 2**64
    ->  Number is integer(Float)
    ;   Number = Float
    ).
