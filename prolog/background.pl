:- module(auditor_background,
          [ derive/3                    % +Module, +File, -Result
          ]).
:- use_module(library(apply)).
:- use_module(library(error)).
:- use_module(library(lists)).
:- use_module(library(prolog_stack)).
:- use_module(cells).
:- use_module(errors).

/** <module> The user's domain knowledge

The file is loaded into a module that holds a table with watched columns (see cells.pl). It names the
predicates that become conditions:

    :- condition(urban/1).
    urban(Row) :- zip(Row, Zip), city_zip(Zip).
*/

:- dynamic loading/0, declared/2, complaint/3.

%!  derive(+Module, +File, -Result) is det.
%
%   Result is a dict. It has `conditions`, each with its `name`, the `rows` where it holds and the
%   columns that it `reads`; or else `error`, `file` and `line`, which is 0 if no line is to blame.

derive(Module, File, Result) :-
    must_be(atom, File),
    catch(( load(Module, File),
            columns_read(Always),
            findall(Name-Line, declared(Name, Line), Declared),
            maplist(evaluate(Module, File, Always), Declared, Conditions),
            Result = _{conditions: Conditions}
          ),
          refused(Where, At, Text),
          Result = _{error: Text, file: Where, line: At}).

load(Module, File) :-
    retractall(declared(_, _)),
    retractall(complaint(_, _, _)),
    % Static, so that the file cannot assert or retract cells.
    findall(Module:Name/Arity,
            ( current_predicate(Module:Name/Arity),
              functor(Head, Name, Arity),
              predicate_property(Module:Head, dynamic)
            ),
            Table),
    compile_predicates(Table),
    assertz(Module:(condition(Spec) :- auditor_background:declare(Spec))),
    setup_call_cleanup(assertz(loading),
                       load_files(Module:File, [encoding(utf8)]),
                       retractall(loading)),
    forall(complaint(Where, Line, Text), throw(refused(Where, Line, Text))),
    maplist(untouched, Table).

untouched(Module:Name/Arity) :-
    functor(Head, Name, Arity),
    (   nth_clause(Module:Head, _, Clause),
        clause_property(Clause, file(File)),
        clause_property(Clause, line_count(Line))
    ->  format(string(Text), "~q belongs to the table. Choose another name", [Name/Arity]),
        throw(refused(File, Line, Text))
    ;   true
    ).

declare(Spec) :-
    (   is_list(Spec)
    ->  maplist(declare, Spec)
    ;   nonvar(Spec), Spec = Name/1, atom(Name)
    ->  source_location(_, Line),
        ( declared(Name, _) -> true ; assertz(declared(Name, Line)) )
    ;   type_error('Name/1', Spec)
    ).

:- multifile user:message_hook/3.

user:message_hook(Message, Kind, _) :-
    loading,
    fatal(Kind, Message, Text),
    (   Message = error(syntax_error(_), file(File, Line, _, _))
    ->  true
    ;   source_location(File, Line)
    ),
    assertz(complaint(File, Line, Text)).

fatal(error, Message, Text) :-
    (   Message = error(_, _)
    ->  describe(Message, Text)
    ;   message_to_string(Message, Text)
    ).
fatal(warning, goal_failed(directive, _), "This directive failed").

evaluate(Module, File, Always, Name-Line, _{name: Name, rows: Rows, reads: Reads}) :-
    % An answer tabled for another condition would hide what this one reads.
    abolish_all_tables,
    findall(Row, ( Module:row(Row), holds(Module:Name, Row, File, Line) ), Rows),
    columns_read(Own),
    union(Always, Own, Reads).

holds(Condition, Row, File, Declared) :-
    catch(once(call(Condition, Row)), Error, true),
    (   var(Error)
    ->  true
    ;   blame(Condition, Row, File, Error, Declared, Line),
        describe(Error, Text),
        throw(refused(File, Line, Text))
    ).

% The line of the innermost clause of File on the stack. Only a second try pays for keeping the stack.
blame(Condition, Row, File, error(Formal, _), _, Line) :-
    Formal \= resource_error(_),
    setup_call_cleanup(set_prolog_flag(last_call_optimisation, false),
                       traced(call(Condition, Row), Error),
                       set_prolog_flag(last_call_optimisation, true)),
    subsumes_term(error(_, context(prolog_stack(_), _)), Error),
    Error = error(_, context(prolog_stack(Frames), _)),
    member(frame(_, clause(Clause, _), _), Frames),
    clause_property(Clause, file(File)),
    clause_property(Clause, line_count(Line)),
    !.
blame(_, _, _, _, Line, Line).

:- multifile prolog_stack:stack_guard/1.
prolog_stack:stack_guard(auditor_background:traced/2).

traced(Goal, Error) :-
    catch(Goal, Error, true),
    nonvar(Error).
