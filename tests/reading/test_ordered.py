"""Ordered categories are searched as their ranks would be, and their rules name the categories."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import auditor

LEVELS = ["none", "primary", "secondary", "college", "bachelor", "master", "doctor"]
TOP, MIDDLE = "school in {bachelor, doctor, master}", "school in {college, secondary}"
PAIR = "school in {bachelor, college, doctor, master} and shift = night"


def planted(selects):
    rng = np.random.default_rng(0)
    rank, shift = rng.integers(0, len(LEVELS), 3000), rng.choice(["day", "night"], 3000)
    member = rng.random(3000) < np.where(selects(rank, shift), 0.9, 0.05)
    school = pd.Categorical.from_codes(rank, [*LEVELS, "unused"], ordered=True)
    return pd.DataFrame({"school": school, "shift": shift, "sex": np.where(member, "F", "M")})


def figures(source, **options):
    return [
        (f.group, f.columns, f.tp, f.fp, f.verdict, f.p_value)
        for f in auditor.discover(source, "sex", **options).findings
    ]


@pytest.mark.parametrize(
    ("selects", "rule"),
    [
        (lambda rank, shift: rank > 3, TOP),
        (lambda rank, shift: (rank > 1) & (rank < 4), MIDDLE),
        (lambda rank, shift: (rank > 2) & (shift == "night"), PAIR),
    ],
)
def test_the_findings_are_those_of_the_ranks(selects, rule):
    frame = planted(selects)
    assert figures(frame) == figures(frame.assign(school=frame.school.cat.codes))
    [finding] = [f for f in auditor.discover(frame, "sex").findings if str(f.rule) == f"{rule} -> sex = F"]
    fires = selects(frame.school.cat.codes, frame["shift"])
    assert (finding.tp, finding.fp) == tuple((fires & (frame.sex == sex)).sum() for sex in "FM")
    assert auditor.check(frame, finding.rule).findings[0].p_value == finding.p_value
    bins = finding.distributions[0].bins
    assert {one.label for one in bins if one.fires} == set(frame.school[fires])
    assert not finding.rare_values


def test_every_source_keeps_the_order(read, tmp_path):
    frame = planted(lambda rank, shift: rank > 3)
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=700)
    frame.to_parquet(tmp_path / "folder", partition_cols=["shift"])
    frame.to_feather(tmp_path / "t.feather")
    pyreadstat.write_sav(
        frame.assign(school=frame.school.cat.codes),
        tmp_path / "t.sav",
        variable_value_labels={"school": dict(enumerate(LEVELS))},
        variable_measure={"school": "ordinal"},
    )
    enum = pl.from_pandas(frame.astype(str)).cast({"school": pl.Enum(LEVELS)})
    for source in (frame, enum, *tmp_path.iterdir()):
        found = read(source)
        assert list(found.table["school"].order[:7]) == LEVELS
        assert found.columns["school"].read_as == "ordered categories"
    assert (
        figures(tmp_path / "t.parquet", chunk_rows=700) == figures(frame, chunk_rows=9_000) == figures(frame)
    )


def test_files_that_disagree_on_the_order_have_none(read, tmp_path):
    for name, levels in (("a", LEVELS), ("b", LEVELS[::-1])):
        pd.DataFrame({"school": pd.Categorical(LEVELS, levels, True)}).to_parquet(tmp_path / name)
    assert read(tmp_path).table["school"].order == ()


def test_a_word_at_the_end_of_a_scale_is_a_category(read):
    levels = [*map(str, range(30)), "30+"]
    assert read(pd.DataFrame({"x": pd.Categorical(levels, levels, True)})).cells["x"] == levels


def test_prolog_and_clingo_agree():
    pytest.importorskip("janus_swi")
    frame = planted(lambda rank, shift: rank > 3)
    audit = auditor.discover(frame, "sex", verify=True, engine=["complete", "clingo"], runs=1)
    assert f"{TOP} -> sex = F" in [str(finding.rule) for finding in audit.findings]
