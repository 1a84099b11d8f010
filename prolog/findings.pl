:- module(auditor_findings,
          [ add_finding/4,              % +Module, +Number, +Verdict, +Text
            recount/4,                  % +Module, +Number, +Weights, -Counts
            answers/5                   % +Module, +Text, +Most, +Seconds, -Result
          ]).
:- use_module(library(apply)).
:- use_module(library(error)).
:- use_module(library(solution_sequences)).
:- use_module(library(time)).
:- use_module(errors).

/** <module> Findings over a table

A finding is known here by its printed clause alone. Module holds a table (see cells.pl) and gains:

  - finding(?Number, ?Verdict, ?Clause)
  - fires(?Number, ?Row): the body holds.
  - in_group(?Number, ?Row): the table says that the head holds.
*/

%!  add_finding(+Module, +Number, +Verdict, +Text) is det.
%
%   Text is a clause, as `Rule.prolog` prints it.

add_finding(Module, Number, Verdict, Text) :-
    must_be(nonneg, Number),
    term_string(Clause, Text),
    (   Clause = (Head :- Body),
        conclusion(Head, Row, Columns, Groups)
    ->  foldl(member_goal(Row), Columns, Groups, row(Row), Member),
        foldl(known_goal(Row), Columns, true, Known),
        assertz(Module:finding(Number, Verdict, Clause)),
        assertz(Module:(fires(Number, Row) :- Body)),
        assertz(Module:(in_group(Number, Row) :- Member)),
        assertz(Module:(' counted'(Number, Row) :- Known))
    ;   domain_error(finding, Text)
    ).

conclusion(group(Row, Columns, Groups), Row, Columns, Groups) :- !.
conclusion(Head, Row, [Column], [Group]) :-
    Head =.. [Column, Row, Group].

member_goal(Row, Column, Group, Before, (Before, Goal)) :-
    Goal = (cell(Row, Column, Value), auditor_findings:within(Group, Value)).

known_goal(Row, Column, Before, (Before, cell(Row, Column, _))).

% Standard order compares numbers by value and ISO dates by time.
within(under(High), Value) :- !, on_scale(High, Value, Place), Place @< High.
within(at_least(Low), Value) :- !, on_scale(Low, Value, Place), Place @>= Low.
within(band(Low, High), Value) :- !, on_scale(Low, Value, Place), Place @>= Low, Place @< High.
within(one_of(Groups), Value) :- !, memberchk(Value, Groups).
within(Group, Value) :- Group == Value.

% Beside words, which lie in no band, numbers are atoms too.
on_scale(_, Value, Value) :- number(Value), !.
on_scale(Edge, Value, Place) :- number(Edge), !, atom_number(Value, Place).
on_scale(_, Date, Date) :- sub_atom(Date, 4, 1, _, -), sub_atom(Date, 7, 1, _, -).

%!  recount(+Module, +Number, +Weights, -Counts) is det.
%
%   Counts is [TP, FP, FN, TN] over the rows whose protected value is known. Weights is [] or [Column].

recount(Module, Number, Weights, Counts) :-
    must_be(list(atom), Weights),
    Sums = sums(0, 0, 0, 0),
    forall(( Module:row(Row),
             Module:' counted'(Number, Row)
           ),
           ( quadrant(Module, Number, Row, At),
             weight(Weights, Module, Row, Weight),
             arg(At, Sums, Before),
             After is Before + Weight,
             nb_setarg(At, Sums, After)
           )),
    Sums =.. [_|Counts].

quadrant(Module, Number, Row, At) :-
    (   Module:fires(Number, Row)
    ->  ( Module:in_group(Number, Row) -> At = 1 ; At = 2 )
    ;   ( Module:in_group(Number, Row) -> At = 3 ; At = 4 )
    ).

weight([], _, _, 1).
weight([Column], Module, Row, Weight) :-
    once(Module:cell(Row, Column, Weight)).

%!  answers(+Module, +Text, +Most, +Seconds, -Result) is det.
%
%   Result is a dict with `answers`, `error` or `late`. Each of at most Most answers to the goal in Text is
%   a list of [Name, Value]. Variables that start with an underscore or stay unbound are left out, and a
%   compound term is given as text.

answers(Module, Text, Most, Seconds, Result) :-
    catch(( term_string(Goal, Text, [variable_names(Bindings), module(Module)]),
            call_with_time_limit(
                Seconds,
                findall(Answer, (limit(Most, Module:Goal), convlist(shown, Bindings, Answer)), Answers)),
            Result = _{answers: Answers}
          ),
          Error,
          failure(Error, Result)).

% Ctrl-C is not the query's fault.
failure(Error, _) :-
    Error = error(python_error('KeyboardInterrupt', _), _),
    !,
    throw(Error).
failure(Error, _{late: true}) :-
    functor(Error, time_limit_exceeded, _),
    !.
failure(Error, _{error: Text}) :-
    describe(Error, Text).

shown(Name=Term, [Name, Value]) :-
    nonvar(Term),
    \+ sub_atom(Name, 0, _, _, '_'),
    plain(Term, Value).

plain(Term, Value) :-
    (   is_list(Term)
    ->  maplist(plain, Term, Value)
    ;   ( number(Term) ; atom(Term) ; string(Term) )
    ->  Value = Term
    ;   copy_term(Term, Copy, _),
        numbervars(Copy, 0, _, [singletons(true)]),
        format(string(Value), "~W", [Copy, [quoted(true), numbervars(true), spacing(next_argument)]])
    ).
