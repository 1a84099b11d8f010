"""Tables in which a main row has one row at most."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import auditor

PLANTS = {
    "value set": lambda t: t.title.isin([f"job{at}" for at in range(0, 24, 3)]),
    "key": lambda t: t.zip.str[-1].isin(list("147")),
    "pair": lambda t: (t.state == "north") == (t.desk == "a"),
    "two lookups": lambda t: (t.state == "north") & (t.grade > 5),
    "interval": lambda t: t.rent.between(400, 600),
    "word": lambda t: t.motto.str.contains("harbour", na=False),
    "weekday": lambda t: t.founded.dt.day_of_week > 4,
    "no match": lambda t: t.title.isna(),
}


def split(seed, plant, rows=700):
    """A flat table, and the same as a main table with lookups. Some keys are missing or match nothing."""
    rng = np.random.default_rng(seed)
    words = rng.choice(["harbour", "mill", "bridge", "forest", "market"], 70)
    zips = pd.DataFrame({"zip": [f"Z{at:02}" for at in range(70)], "county": rng.integers(0, 6, 70)}).assign(
        rent=rng.integers(100, 1000, 70),
        motto=[f"by the {word} since {at}" for at, word in enumerate(words)],
        founded=pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(0, 9000, 70), "D"),
    )
    counties = pd.DataFrame({"county": range(6), "state": ["north", "south"] * 3})
    jobs = pd.DataFrame({"job": range(24), "title": [f"job{at}" for at in range(24)]})
    jobs["grade"] = rng.integers(0, 10, 24)
    main = pd.DataFrame(
        {"zip": rng.choice(zips.zip[:66], rows), "job": rng.integers(0, 28, rows)},
    ).assign(desk=rng.choice(["a", "b"], rows))
    main["job"] = main.job.mask(rng.random(rows) < 0.03)
    flat = main.merge(zips, how="left").merge(counties, how="left").merge(jobs, how="left")
    group = np.where(rng.random(rows) < np.where(PLANTS[plant](flat), 0.95, 0.05), "A", "B")
    related = {"zips": zips, "counties": counties, "jobs": jobs}
    names = {
        name: f"{table}.{name}"
        for table, own in reversed(related.items())
        for name in own
        if name not in main
    }
    tables = {"related": related, "link": ["zip=zips.zip", "zips.county=counties.county", "job=jobs.job"]}
    return flat.rename(columns=names).assign(g=group), main.assign(g=group), tables


def counts(findings):
    return {str(one.rule): (one.tp, one.fp, one.fn, one.tn, one.verdict) for one in findings}


@pytest.mark.parametrize("plant", PLANTS)
@settings(max_examples=2, deadline=None, derandomize=True, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6), chunk_rows=st.sampled_from([None, 400]))
def test_splitting_a_table_changes_no_finding(plant, seed, chunk_rows):
    flat, main, tables = split(seed, plant)
    options = {"engine": "complete", "jobs": 1, "chunk_rows": chunk_rows}
    whole = auditor.discover(flat, "g", **options)
    parted = auditor.discover(main, "g", **options, **tables)
    assert whole.findings.confirmed and not parted.doubts
    assert counts(parted.findings) == counts(whole.findings)


def test_a_lookups_rule_is_an_ordinary_one():
    flat, main, tables = split(0, "pair")
    audit = auditor.audit(main, "g", jobs=1, **tables)
    finding = next(one for one in audit.findings if one.columns == ("counties.state", "desk"))
    assert not audit.problems and audit.leakage[0].auc > 0.85
    assert len(finding.hits(main, **tables)) == finding.tp
    assert counts(auditor.check(main, audit=audit, **tables).findings) == counts(audit.findings)
    added = auditor.flatten(main, ["counties.state", "zips.rent"], **tables)
    assert added["counties.state"].tolist() == flat["counties.state"].tolist()
    assert not auditor.discover(main, "g", ignore="counties.*", max_columns=1, **tables).findings.confirmed


def test_a_model_may_read_a_lookups_column():
    flat, main, tables = split(0, "interval")
    lent = np.where(flat["zips.rent"] > 600, "approved", "denied")
    model = LogisticRegression().fit(auditor.flatten(main, "zips.rent", **tables)[["zips.rent"]], lent)
    for own in (model, None):
        options = {"label": "lent", "engine": "complete", "alternatives": False, "leakage": False, "jobs": 1}
        result = auditor.audit_model(main.assign(lent=lent), "g", model=own, **options, **tables)
        assert not result.problems
        assert result.model.auc.value > 0.95


def test_two_keys_into_one_lookup_are_two_columns():
    rng = np.random.default_rng(0)
    main = pd.DataFrame({"home": rng.integers(0, 40, 600), "work": rng.integers(0, 40, 600)})
    towns = pd.DataFrame({"town": range(40), "coast": rng.choice(["sea", "land"], 40)})
    main["g"] = np.where(towns.coast[main.home].to_numpy() == towns.coast[main.work].to_numpy(), "A", "B")
    tables = {"related": {"towns": towns}, "link": ["home=towns.town", "work=towns.town"]}
    best = auditor.discover(main, "g", engine="complete", **tables).findings[0]
    assert (best.columns, best.fp) == (("towns[home].coast", "towns[work].coast"), 0)


def test_a_lookup_beyond_a_fan_out_is_judged_by_the_main_rows_too():
    people = pd.DataFrame({"id": range(200), "g": ["A", "B"] * 100})
    bought = pd.DataFrame({"who": [*range(200)] * 2, "item": [0, 1] * 100 + [2] * 200})
    related = {"bought": bought, "items": pd.DataFrame({"item": range(3), "name": ["bib", "saw", "tea"]})}
    link = ["id=bought.who", "bought.item=items.item"]
    audit = auditor.discover(people, "g", related=related, link=link, engine="complete")
    assert {one.columns for one in audit.findings.confirmed} == {("bought.item",), ("items.name",)}
    assert not audit.doubts and not any(column.little_tested for column in audit.columns)


def test_lookups_stay_when_a_small_group_is_left_out():
    flat, main, tables = split(0, "interval")
    whole, parted = (
        auditor.discover(table.assign(g=table.g.mask(table.index < 4, "C")), "g", engine="complete", **given)
        for table, given in ((flat, {}), (main, tables))
    )
    assert counts(parted.findings) == counts(whole.findings) != {}


def test_a_lookup_may_say_whose_row_it_is():
    stays = pd.DataFrame({"stay": range(200), "patient_id": np.arange(200) // 2})
    main = pd.DataFrame({"stay": np.arange(600) // 3, "g": np.where(np.arange(600) // 6 % 2, "A", "B")})
    tables = {"related": {"stays": stays}, "link": "stay=stays.stay", "engine": "complete"}
    for options in ({}, {"id": "stays.patient_id"}):
        assert auditor.discover(main, "g", **tables, **options).settings["id"] == "stays.patient_id"
