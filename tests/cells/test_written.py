"""How a cell was written, where reading gives several forms one value."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor import Rule

ROWS = 400


def frame_with(rng, ours, theirs):
    """Half of the rows show the form of their group; ``{}`` takes a number."""
    member, shown = rng.random(ROWS) < 0.4, rng.random(ROWS) < 0.5
    usual = "2024-03-{}T10:00" if "T" in ours else "{}"
    forms = np.where(shown, np.where(member, ours, theirs), usual)
    cells = [form.format(rng.integers(10, 29)) for form in forms]
    return pd.DataFrame({"x": cells, "g": np.where(member, "A", "B")}), member & shown


@pytest.mark.parametrize(
    ("ours", "theirs", "body"),
    [
        ("N/A", "", "{text in x} = N/A"),
        ("", " NULL ", "{text in x} = blank"),
        ("?", "", '{text in x} = "?"'),
        ("£{}", "{} €", '{unit of x} = "£"'),
        ("{}%", "{}", '{unit of x} = "%"'),
        ("2024-03-{}T10:00+0530", "2024-03-{}T04:30Z", '{zone of x} = "+05:30"'),
        ("2024-03-{}T10:00:00.5 UTC", "2024-03-{}T05:00:00.5-05", '{zone of x} = "+00:00"'),
    ],
)
def test_a_form_is_found_and_recounted(rng, ours, theirs, body, tmp_path):
    pytest.importorskip("janus_swi")
    frame, told = frame_with(rng, ours, theirs)
    frame.to_csv(tmp_path / "t.csv", index=False)
    audit = auditor.discover(tmp_path / "t.csv", "g", verify=True)
    finding = audit.findings.confirmed.filter(group="A")[0]
    assert finding.rule == Rule.parse(f"{body} -> g = A")
    assert (finding.tp, finding.fp, finding.columns, audit.verified) == (told.sum(), 0, ("x",), True)
    assert finding.rule.mask(frame).tolist() == told.tolist()
    assert not auditor.discover(frame, "g", plain=True).findings.confirmed


def test_a_word_among_numbers_feeds_leakage_and_prolog_sessions(rng):
    pytest.importorskip("janus_swi")
    frame, told = frame_with(rng, "maternity", "")
    frame.loc[frame.x.str.isdigit(), "x"] += ".5"
    audit = auditor.audit(frame, "g", numeric="x")
    finding, row = audit.findings.filter(group="A")[0], int(told.argmax())
    assert audit.leakage[0].auc > 0.8 and audit.remedy.drop == ("x",)
    with auditor.PrologSession(frame, audit) as session:
        (step,) = session.why(finding, row).steps
        assert (step.holds, step.cells) == (True, {"{text in x}": "maternity"})
        assert f"cell({row}, '{{text in x}}', 'maternity')." in session.export()


def test_codes_declared_missing_are_still_told_apart(rng):
    frame, told = frame_with(rng, "-9", "-8")
    for table in (frame, frame.astype({"x": float})):
        finding = auditor.discover(table, "g", missing=["-9", "-8"]).findings.filter(group="A")[0]
        assert (finding.rule.body, finding.tp) == ('{text in x} = "-9"', told.sum())


@pytest.mark.parametrize("form", ["N/A", "${}"])
def test_nothing_is_derived_where_all_cells_have_one_form(rng, form):
    frame, _ = frame_with(rng, form, form)
    frame["x"] = frame.x.str.replace(r"^(\d)", r"$\1", regex=True)
    assert "derived" not in auditor.discover(frame, "g").search.description
