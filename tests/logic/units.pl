:- use_module(library(plunit)).
:- use_module('../../prolog/background').
:- use_module('../../prolog/cells').
:- use_module('../../prolog/errors').
:- use_module('../../prolog/findings').
:- use_module('../../prolog/same_value').

% Five rows: the fourth has no age and the fifth no sex.
people(M) :-
    gensym(people, M),
    declare_table(M, [age-watched(predicate), sex-predicate, length-cell]),
    add_rows(M, 0, 5),
    add_cells(M, age, 0, [20, 40, 60], [0, 1, 2, 3, 2]),
    add_cells(M, sex, 0, [f, m], [0, 0, 1, 1, 2]),
    add_cells(M, length, 0, [0.5, 2], [0, 1, 1, 0, 0]),
    columns_read(_).

counts(Text, Weights, Counts) :-
    people(M),
    add_finding(M, 0, proxy, Text),
    recount(M, 0, Weights, Counts).

:- begin_tests(cells).

test(missing_cell_has_no_fact, Rows == [0, 1, 2, 4]) :-
    people(M),
    findall(Row, M:age(Row, _), Rows).
test(reserved_name_is_a_cell, Value-Length == 2-1) :-
    people(M),
    once(M:cell(1, length, Value)),
    M:length([a], Length).
test(only_watched_columns_are_noted, Read-Again == [age]-[]) :-
    people(M),
    forall((M:sex(Row, _), M:cell(Row, age, _)), true),
    columns_read(Read),
    columns_read(Again).
test(cleared, fail) :-
    people(M),
    clear_rows(M),
    ( M:row(_) ; M:cell(_, _, _) ).
test(unknown_column, error(existence_error(column, town))) :-
    people(M),
    add_cells(M, town, 0, [], []).

:- end_tests(cells).

:- begin_tests(same_value).

test(case_and_spacing) :- same_value('New  York', 'new\u00a0york').
test(accents_count, fail) :- same_value('Zo\u00eb', 'Zoe').
test(text_is_no_number, fail) :- same_value('1', 1).

:- end_tests(same_value).

:- begin_tests(findings).

test(unknown_group_is_left_out, Counts == [1, 1, 1, 1]) :-
    counts("sex(Row, m) :- age(Row, X), X > 20.", [], Counts).
test(weights, Counts == [2, 2, 0.5, 0.5]) :-
    counts("sex(Row, m) :- age(Row, X), X > 20.", [length], Counts).
test(band_is_closed_below, Counts == [1, 1, 0, 2]) :-
    counts("age(Row, band(40, 60)) :- sex(Row, f).", [], Counts).
test(combination, Counts == [1, 1, 0, 1]) :-
    counts("group(Row, [age, sex], [at_least(40), f]) :- cell(Row, length, 2).", [], Counts).
test(only_clauses, error(domain_error(finding, _))) :-
    counts(":- halt.", [], _).
test(answers, Answers == [[['Row', 0], ['Pair', "f-0"]]]) :-
    people(M),
    answers(M, "sex(Row, _Sex), Pair = _Sex-Row", 1, 60, Result),
    get_dict(answers, Result, Answers).

:- end_tests(findings).

:- begin_tests(background).

derived(Code, Result) :-
    people(M),
    tmp_file_stream(File, Stream, [extension(pl)]),
    write(Stream, Code),
    close(Stream),
    call_cleanup(derive(M, File, Result), delete_file(File)).

test(condition, Conditions = [_{name: old, rows: [2, 4], reads: [age]}]) :-
    derived(":- condition(old/1).\nold(Row) :- age(Row, Age), Age > 50.\n", Result),
    get_dict(conditions, Result, Conditions).
test(error_has_a_line, Line == 3) :-
    derived(":- condition(old/1).\nold(Row) :- wise(Row).\nwise(Row) :- beard(Row, _).\n", Result),
    get_dict(line, Result, Line).
test(module_is_not_named, Text == "beard/2 is neither defined nor a column that may be read") :-
    describe(error(existence_error(procedure, people1:beard/2), _), Text).

:- end_tests(background).
