:- module(auditor_inside_cells,
          [ cell_date/3                 % +Date, +Part, -Value
          ]).

/** <module> What lies inside a cell

An exported program that needs it gets a copy of all that follows this comment.
*/

:- use_module(library(date), [day_of_the_week/2]).
:- use_module(library(lists), [nth1/3]).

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
