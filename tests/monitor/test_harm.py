"""Harm fails the gate with its cause first, and noise does not."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import auditor


def chance(table, share):
    return np.random.default_rng(99).random(len(table)) < share


def first(result):
    assert not result.gate.passed
    one = result.gate.worse[0]
    return one.kind, one.columns, one.group


def test_samples_of_one_population_pass(draw, signed):
    results = [auditor.monitor(draw(seed), signed) for seed in range(1, 7)]
    assert [result.gate.passed for result in results] == [True] * 6
    # The findings themselves do come and go.
    assert len({frozenset((f.columns, f.group) for f in own.findings.confirmed) for own in results}) > 1


def test_new_since_ignores_findings_that_come_and_go_and_quartiles_that_move(draw):
    audits = [auditor.discover(draw(seed), ["sex", "race", "age"], ignore="hired") for seed in range(6)]
    assert len({audit.groups[-1].group for audit in audits}) > 1
    assert all(audit.findings.confirmed.filter(protected="age") for audit in audits)
    assert not any(now.new_since(then) for now, then in permutations(audits, 2))


def test_a_much_larger_table_confirms_more_and_still_passes(draw, sign):
    assert auditor.monitor(draw(1, 30_000), sign(draw(2, 800))).gate.passed


def test_a_fallen_impact_ratio(draw, signed):
    now = draw(1)
    now.loc[(now.race == "black") & chance(now, 0.6), "hired"] = "no"
    result = auditor.monitor(now, signed)
    assert first(result) == ("impact ratio", ("hired",), "black")
    rates = [(own.hired == "yes").groupby(own.race).mean() for own in (draw(0), now)]
    one = result.gate.worse[0]
    assert [one.before, one.after] == pytest.approx([own.black / own.white for own in rates])
    assert auditor.monitor(now, signed, impact_tolerance=0.6).gate.passed


def test_the_signed_reference_may_be_the_group_that_lost(draw, signed):
    now = draw(1)
    now.loc[(now.race == "white") & chance(now, 0.7), "hired"] = "no"
    assert first(auditor.monitor(now, signed)) == ("impact ratio", ("hired",), "white")


def test_a_signed_proxy_that_grew(draw, signed):
    now = draw(1)
    now.loc[(now.sex == "F") & chance(now, 0.4), "job"] = "nurse"
    result = auditor.monitor(now, signed)
    assert first(result) == ("signed proxy", ("job",), "F")
    assert "job" not in {
        column for finding in result.new_since(signed).filter(group="F") for column in finding.columns
    }
    assert auditor.monitor(now, signed, proxy_tolerance=0.7).gate.passed


def test_a_signed_proxy_that_grew_under_new_values(draw, signed):
    now = draw(1)
    result = auditor.monitor(now.assign(job=now.sex.map({"F": "carer", "M": "driver"})), signed)
    assert first(result)[1] == ("job",)
    assert not result.gate.better


def test_a_signed_column_that_became_a_proxy(draw, signed):
    now = draw(1)
    now.loc[(now.race == "asian") & chance(now, 0.4), "town"] = "west"
    result = auditor.monitor(now, signed)
    assert first(result) == ("new proxy", ("town",), "asian")
    assert [finding.columns for finding in result.new_since(signed)] == [("town",)]


@pytest.mark.parametrize("column", ["club", "town"])
def test_a_column_that_gives_away_a_tenth_of_a_group(draw, sign, column):
    signed, now = sign(draw(0, 8000), ["race"]), draw(1, 8000)
    now[column] = now.town.mask((now.race == "black") & chance(now, 0.1), "harbour")
    assert first(auditor.monitor(now, signed)) == ("new proxy", (column,), "black")


def test_what_got_better_is_told_and_passes(draw, signed):
    now = draw(1)
    gate = auditor.monitor(now.assign(job=now.job.to_numpy()[::-1]), signed).gate
    assert gate.passed
    assert [(one.columns, one.group) for one in gate.better if one.group == "F"] == [(("job",), "F")]


def test_a_rule_that_flattered_the_signed_rows_is_not_called_better(draw, sign):
    """Among many columns that are equally strong, those that were lucky get signed."""

    def table(seed):
        rng, rows = np.random.default_rng(seed), draw(seed, 1500)[["sex", "hired"]]
        return rows.assign(
            **{f"c{n}": rng.random(1500) < np.where(rows.sex == "F", 0.17, 0.06) for n in range(40)}
        )

    signed = sign(table(0), ["sex"], max_columns=1)
    gate = auditor.monitor(table(1), signed, proxy_tolerance=0).gate
    recounts = [one for one in gate.same if one.kind == "signed proxy"]
    assert np.mean([one.after - one.before for one in recounts]) < -0.005
    assert gate.passed
    assert not gate.better


def spread(table, strength, seed):
    """Six columns that reveal sex together, and none alone by enough for a rule."""
    noise = np.random.default_rng(seed).normal(size=(6, len(table)))
    columns = {f"x{n}": (own + strength * (table.sex == "F")).round(1) for n, own in enumerate(noise)}
    return table[["sex"]].assign(**columns)


@pytest.fixture(scope="module")
def with_leakage(draw):
    return auditor.audit(spread(draw(0, 1200), 0.1, 10), "sex", max_columns=1, min_strength=20)


def test_leakage_without_a_rule(draw, with_leakage):
    result = auditor.monitor(spread(draw(1, 1200), 0.5, 11), with_leakage, max_leakage=0.7)
    assert not result.findings.confirmed
    assert first(result)[::2] == ("leakage", "F")
    assert [(one.kind, one.limit) for one in result.gate.breaches] == [("leakage", 0.7)]


def test_leakage_is_compared_beside_a_group_that_was_left_out(draw, with_leakage):
    now = spread(draw(1, 1200), 0.1, 11)
    now.loc[:3, "sex"] = "X"
    assert "leakage" in [one.kind for one in auditor.monitor(now, with_leakage).gate.same]


def test_a_small_reference_does_not_blunt_the_test_of_a_large_group(draw, sign):
    then, now = draw(0), draw(1)
    for table in (then, now):
        table.loc[:69, ["race", "hired"]] = [("sami", "yes" if row < 49 else "no") for row in range(70)]
    now.loc[(now.race == "black") & chance(now, 0.35), "hired"] = "no"
    result = auditor.monitor(now, sign(then, ["race"]))
    assert (result.outcomes[0].reference, result.gate.worse[0].reference) == ("sami", "white")
    assert first(result)[2] == "black"


def test_a_table_that_merely_grew_is_measured_on_as_many_rows_as_were_signed(draw, with_leakage):
    result = auditor.monitor(spread(draw(1, 5000), 0.1, 11), with_leakage)
    assert result.gate.passed
    assert result.gate.same[0].after != result.leakage[0].auc


def test_thinning_a_grown_table_makes_no_leakage_where_rows_are_much_alike():
    rng = np.random.default_rng(0)
    cells = {"sex": ["F", "M"], "town": list("abcde"), "job": list("vwxyz")}
    table = pd.DataFrame({name: rng.choice(values, 12_000) for name, values in cells.items()})
    gate = auditor.monitor(table[3000:], auditor.audit(table[:3000], "sex")).gate
    (leakage,) = (one for one in (*gate.same, *gate.worse) if one.kind == "leakage")
    assert gate.passed and leakage.after == pytest.approx(0.5, abs=0.04)


def test_leakage_is_compared_with_the_words_that_the_signed_audit_used():
    def notes(seed):
        rng = np.random.default_rng(seed)
        woman = rng.random(3000) < 0.5
        words = rng.choice([f"w{a}{b}".ljust(5, "x") for a in "abcdefghij" for b in "klmnopqrst"], (3000, 9))
        clubs = rng.choice([f"club{letter}" for letter in "abcdefghijkl"], 3000)
        words[:, 4] = np.where(woman & (rng.random(3000) < 0.5), clubs, words[:, 4])
        cells = [" ".join(row) for row in words]
        return pd.DataFrame({"note": cells, "sex": np.where(woman, "F", "M")})

    signed = auditor.audit(notes(0), "sex")
    (leakage,) = (one for one in auditor.monitor(notes(1), signed).gate.same if one.kind == "leakage")
    assert leakage.before > 0.7 and leakage.after == pytest.approx(leakage.before, abs=0.04)


def test_a_signed_proxy_that_grew_is_named_before_its_mirror(draw, sign):
    def with_nurses(seed, share):
        table = draw(seed, 1500)[["sex", "hired"]]
        return table.assign(nurse=(table.sex == "F") & chance(table, share))

    result = auditor.monitor(with_nurses(1, 0.95), sign(with_nurses(2, 0.5), ["sex"]))
    assert first(result) == ("signed proxy", ("nurse",), "F")


def beside_a_column(seed, sure):
    """``a`` is barely confirmed. If ``sure``, ``b`` tells exactly who is a woman among those who have it."""
    rng = np.random.default_rng(seed)
    woman = rng.random(4000) < 0.5
    a = rng.random(4000) < np.where(woman, 0.7, 0.2)
    b = np.where(a & sure, woman, rng.random(4000) < 0.5)
    return pd.DataFrame({"sex": np.where(woman, "F", "M"), "a": a, "b": b})


def test_a_pair_that_comes_to_outdo_a_signed_column_is_new():
    signed = auditor.discover(beside_a_column(0, False), "sex", plain=True)
    assert auditor.monitor(beside_a_column(1, False), signed).gate.passed
    worse = auditor.monitor(beside_a_column(1, True), signed).gate.worse
    assert ("new proxy", ("a", "b")) in [(one.kind, one.columns) for one in worse]


@pytest.mark.parametrize("was_sure", [True, False])
def test_a_baseline_that_hid_pairs_is_held_only_to_what_its_model_recovered(was_sure, tmp_path):
    saved = json.loads(auditor.audit(beside_a_column(0, was_sure), "sex", plain=True).to_json())
    saved["findings"] = [one for one in saved["findings"] if one["columns"] == ["a"]]
    del saved["search"]["lists_better_rules"]
    (tmp_path / "signed.json").write_text(json.dumps(saved))
    worse = auditor.monitor(beside_a_column(1, True), tmp_path / "signed.json").gate.worse
    assert any(one.columns == ("a", "b") for one in worse) != was_sure
