"""--id, --feature, --pool and protected values beside the table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import auditor


def repeated_people(rng, people=300, rows=lambda rng, n: 12):
    """Nothing here has to do with the group."""
    persons = pd.DataFrame(
        {
            "person": [f"p{n}" for n in range(people)],
            "income": rng.normal(50, 10, people).round(1),
            "town": rng.choice([f"t{n}" for n in range(40)], people),
            "floor": rng.integers(0, 9, people),
            "s": rng.choice(["in", "out"], people, p=[0.2, 0.8]),
        }
    )
    frame = persons.loc[persons.index.repeat(rows(rng, people))].reset_index(drop=True)
    return frame.assign(amount=rng.lognormal(size=len(frame)).round(2))


@pytest.mark.parametrize(
    "rows",
    [lambda rng, n: 12, lambda rng, n: 1 + (rng.pareto(1.2, n) * 4).astype(int)],
    ids=["even", "skewed"],
)
@pytest.mark.slow
def test_repeated_people_confirm_nothing_under_id(rows):
    rng = np.random.default_rng(0)
    tables = [repeated_people(rng, rows=rows) for _ in range(20)]
    assert sum(bool(auditor.discover(table, "s", id="person").findings.confirmed) for table in tables) <= 1
    assert all(
        auditor.discover(table, "s", ignore="person", no_id=True).findings.confirmed for table in tables[:3]
    )


def test_copied_rows_add_no_evidence_under_id(staff):
    copies = staff.assign(person=range(600)).loc[staff.index.repeat(5)]
    rule = "shift = early -> sex = Female"
    (once,) = auditor.check(staff, rule, plain=True, feature="shift").findings
    (copied,) = auditor.check(copies, rule, id="person", plain=True, feature="shift").findings
    assert (copied.tp, copied.verdict) == (5 * once.tp, once.verdict)
    assert copied.p_value == pytest.approx(once.p_value, rel=1e-6, abs=0)
    assert copied.recall_interval == pytest.approx(once.recall_interval)


def test_rows_without_an_id_are_people_of_their_own(staff):
    frame = staff.assign(person=pd.Series(["ann", "bob"]))
    plain, by_id = auditor.discover(staff, "sex"), auditor.discover(frame, "sex", id="person")
    assert [(f.rule, f.p_value) for f in by_id.findings] == [(f.rule, f.p_value) for f in plain.findings]
    assert by_id.columns[-1].role == "id"


@pytest.fixture
def towns():
    rng = np.random.default_rng(0)
    frame = repeated_people(rng, 1500, lambda rng, n: rng.integers(1, 6, n))
    near = frame.town.isin([f"t{n}" for n in range(14)])
    return frame.assign(s=np.where(near, "in", frame.s), w=rng.uniform(0.5, 2, len(frame)))


def test_a_value_set_is_tested_on_other_people_however_the_table_is_split(towns):
    import dask.dataframe

    options = {"protected": "s", "id": "person", "weight": "w", "feature": "town"}
    found = auditor.discover(towns, **options).findings
    assert set(found.filter(group="in")[0].conditions[0].values) == {f"t{n}" for n in range(14)}
    assert auditor.discover(towns[::-1], chunk_rows=700, **options).findings == found
    assert auditor.discover(dask.dataframe.from_pandas(towns, npartitions=3), **options).findings == found


def test_a_learned_rule_is_tested_on_people_that_the_engine_never_saw():
    auditor.add_operator("odd", lambda number: number % 2 == 1)
    frame = pd.DataFrame({"person": np.arange(4000) // 10}).assign(room=lambda own: own.person % 20)
    frame["s"] = frame.room % 2
    audit = auditor.discover(
        frame, "s", id="person", engine="clingo", operator="odd", sample_rows=150, runs=1
    )
    held_out = audit.findings[0].held_out
    assert (held_out.tp + held_out.tn) % 10 == 0
    assert 4000 - 1500 <= held_out.tp + held_out.tn < 4000 - 1000


def test_feature_is_the_opposite_of_ignore(staff):
    listed = auditor.discover(staff, "sex", label="paid", feature=["Shift", "age"])
    ignored = auditor.discover(staff, "sex", label="paid", ignore=["job", "town"])
    assert (listed.findings, listed.columns) == (ignored.findings, ignored.columns)
    with pytest.raises(auditor.InputError, match="both --label and --feature"):
        auditor.discover(staff, "sex", label="paid", feature="paid")


def test_a_column_that_is_no_feature_raises_no_question(staff):
    frame = staff.assign(day=["01/02/2024", "03/04/2024"] * 300)
    assert auditor.discover(frame, "sex", feature="job").findings.confirmed


@pytest.fixture
def ages():
    age = np.repeat(["<25", "25-64", "65-74", ">74", "none, unknown"], 100)
    return pd.DataFrame({"loan": np.where(np.isin(age, ["65-74", ">74"]), "reverse", "plain"), "age": age})


def test_pooled_groups_are_one_group_everywhere(ages, tmp_path):
    audit = auditor.discover(ages, "age", pool={"age": ["65-74", ">74"]})
    assert [group.group for group in audit.groups] == ["25-64", "65-74 or >74", "<25", "none, unknown"]
    finding = audit.findings[0]
    assert (str(finding.rule), finding.tp, finding.fp) == ('loan = reverse -> age in {65-74, ">74"}', 200, 0)
    assert len(finding.hits(ages)) == 200
    assert auditor.check(ages, str(finding.rule)).findings[0].p_value == finding.p_value
    audit.to_json(tmp_path / "audit.json")
    assert auditor.load(tmp_path / "audit.json") == audit
    assert auditor.check(ages[ages.age != ">74"], audit=audit).findings[0].tp == 100


def test_a_pooled_value_may_hold_a_comma(ages):
    groups = auditor.discover(ages, "age", pool="AGE=None, unknown,<25").groups
    assert {group.group: group.rows for group in groups}["<25 or none, unknown"] == 200


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        ("age=65-74,>47", "'>47', which no row"),
        (["age=65-74,>74", "age=>74,<25"], "two pools"),
        ("loan=plain,reverse", "protected column"),
        ("age=65-74", "two or more groups"),
        ("age=<25,25-64,65-74,>74,none, unknown", "in one group"),
    ],
)
def test_a_bad_pool(ages, pool, message):
    with pytest.raises(auditor.InputError, match=message):
        auditor.discover(ages, "age", pool=pool)


def test_protected_values_as_a_series(staff):
    expected, before = auditor.discover(staff, "sex").findings, staff.copy()
    features = staff.drop(columns="sex")
    assert auditor.discover(features, staff.sex).findings == expected
    assert auditor.discover(features, staff.sex[::-1]).findings == expected
    assert auditor.discover(staff, [staff.sex]).findings == expected
    assert auditor.discover(pl.from_pandas(features), pl.from_pandas(staff.sex)).findings == expected
    assert auditor.discover(staff, pd.Series(["sex"])).findings == expected
    assert auditor.discover(features, staff.sex.rename(None)).findings[0].protected == "protected"
    assert "sex" not in features
    pd.testing.assert_frame_equal(staff, before)


def test_a_series_that_does_not_fit_the_table(staff, tmp_path):
    with pytest.raises(auditor.InputError, match="599 rows"):
        auditor.discover(staff, staff.sex[1:])
    with pytest.raises(auditor.InputError, match="another index"):
        auditor.discover(staff[1:], staff.sex[1:].reset_index(drop=True))
    with pytest.raises(auditor.InputError, match="as a frame"):
        auditor.discover(tmp_path / "staff.csv", staff.sex)
