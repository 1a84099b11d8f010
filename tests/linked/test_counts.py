"""Counts along paths, against plain SQL."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import auditor
from auditor.language.formulas.aggregates import HasRow, aggregates_among
from auditor.pipeline.prepare import prepare
from auditor.runtime import Run
from auditor.search import paths
from auditor.settings import Settings

LINKS = ["id=a.owner", "a.x=b.x", "b.y=c.y", "town=d.town"]
JOINS = {"a": "a.owner = main.id", "b": "b.x = a.x", "c": "c.y = b.y", "d": "d.town = main.town"}


def database(seed, people):
    """One-to-many, many-to-many and many-to-one links, with missing cells and keys that match nothing."""
    rng = np.random.default_rng(seed)

    def table(rows, **keys):
        cells = {"kind": rng.choice(list("pqr"), rows), "amount": rng.integers(-3, 9, rows) / 2}
        frame = pd.DataFrame(cells | {name: rng.integers(0, size, rows) for name, size in keys.items()})
        frame = frame.mask(rng.random(frame.shape) < 0.15)
        frame.iloc[0] = ["p", 1.0, *[0] * len(keys)]
        return frame

    main = pd.DataFrame({"id": range(people), "town": np.arange(people) % 5, "g": list("AB") * (people // 2)})
    related = {"a": table(2 * people, owner=people + 2, x=8), "b": table(10, x=9, y=5), "c": table(6, y=6)}
    return main, related | {"d": table(4).assign(town=range(4))}


def in_sql(connection, condition):
    """The main rows of each group on which a condition on an aggregate holds."""
    (own,) = aggregates_among([condition.column])
    rows = f"FROM {', '.join(own.tables)} WHERE {' AND '.join(JOINS[table] for table in own.tables)}"
    tests = [
        f"{c.column} IS NULL" if c.op == "missing" else f"{c.column} {c.op} {c.value!r}" for c in own.where
    ]
    test = " AND ".join(tests) or "1"
    if isinstance(own, HasRow):
        holds = f"{'' if condition.value == 'True' else 'NOT'} EXISTS (SELECT 1 {rows} AND {test})"
    else:
        total = {
            "count": f"COUNT(*) {rows} AND {test}",
            "share": f"AVG(COALESCE({test}, 0)) {rows}",
            "sum": f"TOTAL({own.column}) {rows} AND {test}",
            "mean": f"AVG({own.column}) {rows} AND {test}",
        }[own.function]
        holds = f"(SELECT {total}) {condition.op} {condition.value}"
    return connection.execute(f"SELECT TOTAL(g = 'A'), TOTAL(g = 'B') FROM main WHERE {holds}").fetchone()


def loaded(main, related):
    connection = sqlite3.connect(":memory:")
    for name, frame in {"main": main, **related}.items():
        frame.to_sql(name, connection)
    return closing(connection)


@st.composite
def bodies(draw):
    path = draw(st.sampled_from(["a", "a/b", "a/b/c", "d"]))
    table = st.sampled_from(path.split("/"))
    test = st.sampled_from(["kind = p", "kind is missing", "amount > 1", "amount < 2.5", "amount = 0"])
    where = " and ".join(f"{draw(table)}.{draw(test)}" for _ in range(draw(st.integers(0, 2))))
    rows = f"{path} where {where}" if where else path
    total = draw(st.sampled_from(["count of", "share of", "sum of {}.amount over", "mean of {}.amount over"]))
    past = f"{{{total.format(draw(table))} {rows}}} {draw(st.sampled_from(['> 0', '< 0.5', '> 2', '= 1']))}"
    return draw(st.sampled_from([f"{{has {rows}}}", f"not {{has {rows}}}", past, past]))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.lists(bodies(), min_size=8, max_size=8))
def test_given_rules_count_as_in_sql(seed, rules):
    main, related = database(seed, 12)
    audit = auditor.check(main, [f"{body} -> g = A" for body in rules], related=related, link=LINKS)
    with loaded(main, related) as connection:
        for finding in audit.findings:
            assert (finding.tp, finding.fp) == in_sql(connection, finding.conditions[0]), finding.rule


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_the_search_counts_as_in_sql_and_pays_for_every_rule(seed):
    main, related = database(seed, 60)
    options, rng, run = (
        Settings.build({"protected": "g", "related": related, "link": LINKS}),
        np.random.default_rng(0),
        Run(1),
    )
    with prepare(main, options, run) as prepared, loaded(main, related) as connection:
        tried = dict.fromkeys(map(type, prepared.survey.space.families[-2:]), 0)
        for own in prepared.survey.space.families[-1].paths:
            for kind, counted in paths.rules_on(own, prepared.survey, run):
                tried[kind] += counted.counts.shape[1]
                for at in rng.integers(0, counted.counts.shape[1], 3) if counted.counts.size else ():
                    condition = counted.condition(at)
                    assert tuple(counted.counts[0, at]) == in_sql(connection, condition), condition
        for family in prepared.survey.space.families[-2:]:
            assert 0 < tried[type(family)] <= family.size(1, 0.5)
