:- module(auditor_cells,
          [ declare_table/2,            % +Module, +Columns
            add_rows/3,                 % +Module, +First, +Count
            add_cells/5,                % +Module, +Column, +First, +Values, +Codes
            declare_links/2,            % +Module, +Access
            add_links/5,                % +Module, +Step, +Table, +Sources, +Targets
            clear_rows/1,               % +Module
            columns_read/1              % -Columns
          ]).
:- use_module(library(apply)).
:- use_module(library(error)).
:- use_module(library(lists)).
:- use_module(inside_cells, []).
:- use_module(same_value).
:- use_module(totals, []).

/** <module> A table as Prolog facts

After declare_table/2, a module has these predicates:

  - row(?Row): a row's position, from 0.
  - cell(?Row, ?Column, ?Value): fails where the cell is missing.
  - Column(?Row, ?Value): the same, for the columns that have a predicate.
  - same_value(+A, +B): see same_value.pl.
  - all that inside_cells.pl exports.

Related tables' rows are numbered after the main table's, and are no row/1. After declare_links/2:

  - link(?From, ?Step, ?To): the link called Step leads from one row to another.
  - total/4: see totals.pl.

Cells arrive as terms, never as text to be read.
*/

:- dynamic store/3.                     % Module, Column, Name
:- dynamic was_read/1.

%!  declare_table(+Module, +Columns) is det.
%
%   Columns is a list of Name-Access. Access is `predicate`, or `cell` for a name that Prolog has its
%   own use for. With watched(Access), columns_read/1 learns of every look at the column.

declare_table(Module, Columns) :-
    must_be(atom, Module),
    must_be(list(pair), Columns),
    set_module(Module:base(system)),
    dynamic([Module:row/1, Module:cell/3]),
    Module:import(auditor_same_value:same_value/2),
    module_property(auditor_inside_cells, exports(Exports)),
    forall(member(Export, Exports), Module:import(auditor_inside_cells:Export)),
    forall(nth0(Index, Columns, Column-Access), declare_column(Module, Index, Column, Access)).

declare_column(Module, Index, Column, Access) :-
    atom_concat(' column ', Index, Name),   % no column predicate starts with a space
    dynamic(Module:Name/2),
    assertz(store(Module, Column, Name)),
    Fact =.. [Name, Row, Value],
    (   Access = watched(Way)
    ->  Body = (auditor_cells:note_read(Column), Fact)
    ;   Way = Access,
        Body = Fact
    ),
    assertz(Module:(cell(Row, Column, Value) :- Body)),
    (   Way == predicate
    ->  Head =.. [Column, Row, Value],
        dynamic(Module:Column/2),
        assertz(Module:(Head :- Body))
    ;   true
    ).

%!  declare_links(+Module, +Access) is det.
%
%   Access is `plain`, or `watched` if columns_read/1 is to learn of every table that a link leads to.

declare_links(Module, Access) :-
    Module:import(auditor_totals:total/4),
    dynamic([Module:link/3, Module:' link'/4]),
    Fact = ' link'(From, Step, To, Table),
    (   Access == watched
    ->  Body = (Fact, auditor_cells:note_read(Table))
    ;   Body = Fact
    ),
    assertz(Module:(link(From, Step, To) :- Body)).

%!  add_links(+Module, +Step, +Table, +Sources, +Targets) is det.

add_links(Module, Step, Table, Sources, Targets) :-
    maplist(add_link(Module, Step, Table), Sources, Targets).

add_link(Module, Step, Table, From, To) :-
    assertz(Module:' link'(From, Step, To, Table)).

note_read(Column) :-
    (   was_read(Column)
    ->  true
    ;   assertz(was_read(Column))
    ).

%!  columns_read(-Columns) is det.
%
%   The watched columns that were looked at since the last call.

columns_read(Columns) :-
    findall(Column, retract(was_read(Column)), Columns).

%!  add_rows(+Module, +First, +Count) is det.

add_rows(Module, First, Count) :-
    must_be(nonneg, Count),
    Last is First + Count - 1,
    forall(between(First, Last, Row), assertz(Module:row(Row))).

%!  add_cells(+Module, +Column, +First, +Values, +Codes) is det.
%
%   Codes has one position in Values, from 0, for each row from First on. A position past the end is a
%   missing cell.

add_cells(Module, Column, First, Values, Codes) :-
    must_be(list, Codes),
    (   store(Module, Column, Name)
    ->  compound_name_arguments(Dictionary, values, Values),
        add_codes(Codes, First, Dictionary, Module, Name)
    ;   existence_error(column, Column)
    ).

add_codes([], _, _, _, _).
add_codes([Code|Codes], Row, Dictionary, Module, Name) :-
    succ(Code, Position),
    (   arg(Position, Dictionary, Value)
    ->  compound_name_arguments(Fact, Name, [Row, Value]),
        assertz(Module:Fact)
    ;   true
    ),
    succ(Row, Next),
    add_codes(Codes, Next, Dictionary, Module, Name).

%!  clear_rows(+Module) is det.
%
%   Forget the rows and keep the columns.

clear_rows(Module) :-
    retractall(Module:row(_)),
    retractall(Module:' link'(_, _, _, _)),
    forall(store(Module, _, Name),
           ( functor(Fact, Name, 2),
             retractall(Module:Fact)
           )).
