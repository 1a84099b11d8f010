"""What a search cannot test is said in the first sentence, and keeps a gate from passing."""

import numpy as np
import pandas as pd
import pytest

import auditor


def postcodes(telling):
    """1,000 postcodes of five rows each. If ``telling``, some are mostly of one group."""
    rng = np.random.default_rng(0)
    codes = rng.choice(np.arange(10_000, 100_000), 1000, replace=False)
    where = np.arange(5000) % 1000
    chance = np.where(where < 200, 0.8, 0.05) if telling else 0.2
    race = np.where(rng.random(5000) < chance, "B", "A")
    return pd.DataFrame({"postcode": codes[where], "floor": rng.integers(0, 9, 5000), "race": race})


@pytest.mark.parametrize("telling", [False, True])
def test_values_too_rare_for_a_rule_are_a_doubt_if_they_go_with_the_group(telling):
    result = auditor.audit(postcodes(telling), "race", leakage=False, fail_on_proxy=True)
    assert not result.findings.confirmed
    assert [doubt.column for doubt in result.doubts] == ["postcode"] * telling
    assert result.gate.passed is not telling


def test_ignoring_the_column_settles_it():
    assert not auditor.discover(postcodes(True), "race", ignore="postcode").doubts


def test_a_rule_that_fires_on_no_row_passes_no_gate(staff):
    result = auditor.check(staff, "job = nurze -> sex = Female", fail_on_proxy=True)
    assert not result.gate.passed
    assert "fires on no row" in " ".join(str(result).split("\n\n")[0].split())


def test_gaps_in_several_protected_columns_make_one_clause(staff):
    gappy = staff.assign(sex=staff.sex.mask(staff.index % 4 == 0), town=staff.town.mask(staff.index % 5 == 0))
    result = auditor.discover(gappy, ["sex", "town"])
    assert [doubt.column for doubt in result.doubts] == ["sex", "town"]
    assert "; but many rows have no sex (25%) or town (20%)." in " ".join(str(result).split())


@pytest.mark.parametrize(
    ("women", "men", "passes"),
    [((700, 210, 90), (900, 100, 0), False), ((760, 150, 90), (900, 10, 90), True)],
)
def test_refusals_left_blank_do_not_lift_a_group_over_four_fifths(women, men, passes):
    counts = {"F": women, "M": men}
    rows = [(sex, got) for sex in counts for got in np.repeat(np.array(["yes", "no", None]), counts[sex])]
    frame = pd.DataFrame(rows, columns=["sex", "hired"]).assign(draw=np.arange(2000) % 7)
    audit = auditor.audit(frame, "sex", label="hired", min_impact_ratio=0.8, leakage=False)
    assert not audit.gate.breaches and audit.gate.passed == passes


@pytest.mark.parametrize("spread", [0.07, 0.2])
def test_a_guessed_cutoff_clears_no_group_that_is_far_behind_at_another(spread):
    rng = np.random.default_rng(0)
    sex = np.tile(["F", "M"], 1500)
    frame = pd.DataFrame({"sex": sex, "score": rng.normal(0.5, np.where(sex == "F", spread, 0.2))})
    frame["draw"] = rng.random(3000)
    options = {"prediction": "score", "positive": "score=high", "min_impact_ratio": 0.8, "leakage": False}
    gate = auditor.audit(frame, "sex", **options).gate
    assert not gate.failed and gate.passed == (spread == 0.2)
    assert auditor.audit(frame, "sex", cutoff=0.5, **options).gate.passed


def hires(rate):
    """``rate`` gives each row's chance from the other columns."""
    rng = np.random.default_rng(0)
    columns = {"sex": ["F", "M"], "race": ["A", "B", "C"], "site": ["x", "y"], "store": range(100, 180)}
    frame = pd.DataFrame({name: rng.choice(values, 4000) for name, values in columns.items()})
    return frame.assign(hired=rng.random(4000) < rate(frame))


def test_the_rest_of_an_intersected_reference_is_not_passed_over(command, tmp_path):
    frame = hires(lambda rows: np.where((rows.sex == "F") & (rows.race == "A"), 0.45, 0.7))
    frame.to_csv(tmp_path / "t.csv", index=False)
    roles = ["--protected", "sex", "--protected", "race", "--reference", "sex=M & race=A", "--by", "site"]
    gate = ["--label", "hired", "--no-leakage", "--min-impact-ratio", "0.8"]
    done = command("audit", tmp_path / "t.csv", *roles, *gate, "--outcomes-csv", tmp_path / "filed.csv")
    assert done.status == 1 and "the rest of race = A is far behind" in " ".join(done.out.split())
    filed = pd.read_csv(tmp_path / "filed.csv").query("protected == 'race'")
    assert filed[filed.group == "A, the others"].behind.item()
    assert filed.segment.nunique() == 2 and set(filed.reference) == {"A with sex = M"}


@pytest.mark.parametrize(
    ("name", "options", "status"),
    [
        ("store", [], 2),
        ("store", ["--categorical", "store"], 1),
        ("store_id", [], 1),
        ("hours", [], 0),
        ("capital-gain", [], 0),
    ],
)
def test_segments_that_may_be_codes_are_not_silently_cut(name, options, status, command, tmp_path):
    frame = hires(lambda rows: np.where((rows.sex == "F") & (rows.store == 133), 0, 0.9))
    frame.rename(columns={"store": name}).to_csv(tmp_path / "t.csv", index=False)
    gate = ["--protected", "sex", "--label", "hired", "--no-leakage", "--min-impact-ratio", "0.8"]
    assert command("audit", tmp_path / "t.csv", *gate, "--by", name, *options).status == status


def test_the_group_that_is_furthest_apart_at_other_cutoffs_is_named():
    rank = np.arange(1000) / 1000
    tops = {"A": 0.8, "B": 0.3, "C": 1.0}
    frame = pd.concat(
        pd.DataFrame({"race": race, "score": np.minimum(rank, 0.5 + (rank - 0.5) * top)})
        for race, top in tops.items()
    ).assign(floor=np.arange(3000) % 2)
    result = auditor.audit(frame, "race", prediction="score", positive="score=high", reference="C")
    assert "race = B and C are far apart at other cutoffs of score" in [one.text for one in result.doubts]


def test_an_adjusted_interval_under_parity_is_not_given_as_a_reason_to_clear():
    approved = {"A": 900, "B": 600, "C": 900, "D": 900}
    frame = pd.concat(
        pd.DataFrame({"race": race, "hired": np.arange(1000) < count}) for race, count in approved.items()
    ).assign(level=np.arange(4000) % 2)
    result = auditor.audit(frame, "race", label="hired", control="level", leakage=False)
    (outcomes,) = result.outcomes
    rows = [row.model_copy(update={"behind_in": row.behind_in[:1]}) for row in outcomes.groups]
    unsure = result.model_copy(update={"outcomes": (outcomes.model_copy(update={"groups": rows}),)})
    assert "which may be chance among all comparisons" in " ".join(str(unsure).split())
    assert "may be chance among" not in " ".join(str(result).split())


def test_too_many_codes_for_segments_are_refused():
    frame = hires(lambda rows: 0.7).assign(store_id=np.arange(4000) % 400)
    with pytest.raises(auditor.InputError, match="would make 400 segments"):
        auditor.audit(frame, "sex", label="hired", by="store_id", leakage=False)


def test_a_placeholder_among_the_ids_does_not_silently_blunt_the_tests():
    frame = hires(lambda rows: np.where(rows.sex == "F", 0.58, 0.7))
    frame["ssn"] = np.where(frame.index % 12, frame.index + 1, 0)
    options = {"label": "hired", "id": "ssn", "leakage": False, "plain": True}
    blunt, sharp = (auditor.audit(frame, "sex", **options, missing=given) for given in ([], ["ssn=0"]))
    assert [doubt.text for doubt in blunt.doubts] == [
        "one value of ssn fills 8.3% of the rows, as one person"
    ]
    assert "Save this audit" not in str(blunt)
    assert not sharp.doubts and sharp.outcomes[0].groups[0].behind


def test_a_limit_does_not_pass_an_adjusted_gap_that_could_not_be_measured(command, tmp_path):
    frame = hires(lambda rows: 0.7)
    frame.assign(site=frame.site.where(frame.sex == "M")).to_csv(tmp_path / "t.csv", index=False)
    gate = ["--protected", "sex", "--label", "hired", "--no-leakage", "--min-impact-ratio", "0.8"]
    assert command("audit", tmp_path / "t.csv", *gate).status == 0
    assert command("audit", tmp_path / "t.csv", *gate, "--control", "site").status == 1
