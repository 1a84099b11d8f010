import pandas as pd
import pytest

import auditor
from auditor.errors import InputError, OutOfTimeError
from auditor.logic.prolog import background

pytestmark = pytest.mark.usefixtures("prolog")

URBAN = """\
:- condition(urban/1).
urban(Row) :- zip(Row, Zip), city_zip(Zip).
city_zip(Zip) :- sub_atom(Zip, _, 1, 0, Last), memberchk(Last, ['0', '2', '4', '6', '8']).
"""


@pytest.fixture
def people():
    zips = [f"02{at % 100:03}" for at in range(400)]
    return pd.DataFrame({"zip": zips, "pets": [0, 0, 1, 1] * 100, "race": ["x", "y"] * 200})


@pytest.fixture
def discover(people, tmp_path):
    def run(code, **options):
        (tmp_path / "bk.pl").write_text(code)
        return auditor.discover(people, protected="race", background=tmp_path / "bk.pl", **options)

    return run


@pytest.mark.parametrize("name", ["complete", "clingo", "popper"])
def test_a_declared_predicate_is_a_condition_for_every_engine(discover, request, name, tmp_path):
    if name == "popper":
        request.getfixturevalue("real_popper")
    audit = discover(URBAN, engine=name, verify=True, plain=True)
    assert {(str(f.rule), f.tp, f.fp) for f in audit.findings} == {
        ("urban = True -> race = x", 200, 0),
        ("urban = False -> race = y", 200, 0),
    }
    assert audit.verified
    assert [c.reading.derived_from for c in audit.columns if c.reading.name == "urban"] == [("zip",)]
    assert str(tmp_path) not in audit.to_json()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (URBAN + "\nbroken(X :- 1.\n", r"bk.pl, line 5: Syntax error"),
        (":- condition(a/1).\na(R) :- b(R).\n\nb(R) :- race(R, x).", r"line 4: race/2 is neither defined"),
        (":- condition(a/1).\na(R) :- b(R).\nb(R) :- zip(R, Z), Z > 3.", r"line 3: Arithmetic"),
        ("\n:- condition(a/1).", r"line 2: a/1 is neither defined"),
        (":- condition(a/2).", r"line 1: .*Name/1"),
        (URBAN + "zip(0, nowhere).", r"line 4: .*zip/2"),
        (URBAN + ":- fail.", r"line 4: This directive failed"),
        (":- condition(a/1).\na(_) :- throw(oops).", r"line 1: oops was thrown"),
        (":- condition(a/1).\na(R) :- cell(R, race, x).", r"a/1 reads no column"),
        (":- condition(pets/1).\npets(R) :- pets(R, 1).", r"has a column 'pets'"),
        ("a(1).", r"declares no condition"),
        (":- halt.", r"must not call halt"),
    ],
)
def test_errors_get_one_line(discover, code, message):
    with pytest.raises(InputError, match=message) as caught:
        discover(code)
    assert "\n" not in str(caught.value)


def test_an_endless_loop_is_stopped(discover):
    with pytest.raises(OutOfTimeError, match="--task-timeout"):
        discover(":- condition(a/1).\na(_) :- repeat, catch((repeat, fail), _, fail).", task_timeout=1)


def test_a_predicate_that_never_holds_is_pointed_out(discover):
    audit = discover(":- condition(a/1).\na(Row) :- zip(Row, 2001).")
    assert any("a/1 holds for no row" in notice.text for notice in audit.notices)


def test_a_saved_audit_never_runs_code_by_itself(discover, people, tmp_path, monkeypatch):
    audit = discover(URBAN)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="background"):
        auditor.PrologSession(people, audit)
    with auditor.PrologSession(people, audit, background="bk.pl") as session:
        assert session.query("urban(2, Urban)") == [{"Urban": "True"}]


def test_a_predicate_that_looks_at_other_rows_is_the_same_in_parts_and_on_dask(discover, people, tmp_path):
    import dask.dataframe

    code = ":- condition(after_pet/1).\nafter_pet(Row) :- Before is Row - 1, pets(Before, 1), zip(Row, _)."
    people["race"] = people.pets.shift(fill_value=0).map({0: "x", 1: "y"})
    whole = discover(code)
    assert {(f.rule.body, f.fp, f.fn) for f in whole.findings[:2]} == {
        ("after_pet = True", 0, 0),
        ("after_pet = False", 0, 0),
    }
    parts = dask.dataframe.from_pandas(people, npartitions=7)
    for other in (
        discover(code, chunk_rows=37),
        auditor.discover(parts, "race", background=tmp_path / "bk.pl"),
    ):
        assert other.search.streamed
        assert (other.findings, other.columns) == (whole.findings, whole.columns)


def test_a_streamed_table_too_large_for_prolog_is_refused(discover, monkeypatch):
    monkeypatch.setattr(background, "MOST_STREAMED_CELLS", 799)
    with pytest.raises(InputError, match="at most 799 cells"):
        discover(URBAN, chunk_rows=100)
