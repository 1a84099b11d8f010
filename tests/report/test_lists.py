"""The lists of a result, as frames and in a notebook."""

import copy
import pickle

import pandas as pd
import pytest

from auditor import Audit
from auditor.record.audit import AuditRecord
from auditor.record.saved import to_json


@pytest.fixture(scope="module")
def audit(make):
    return Audit.of(make.everything(), model=make.model_audit())


def lists(audit):
    top = [value for value in vars(audit).values() if isinstance(value, tuple)]
    return [
        *top,
        *(audit.outcomes[0].groups, audit.leakage[0].columns, audit.scorecards[0].rules),
        *(audit.remedy.drop, audit.remedy.order, audit.remedy.label_cost.impact),
        *(audit.findings[0].effects, audit.findings[0].distributions[0].bins),
        *(audit.training.results, audit.training.weights, audit.training.environments),
        *(audit.model.gaps, audit.model.columns, audit.model.search.alternatives),
    ]


def test_every_list_gives_a_frame_and_a_table(audit):
    for own in lists(audit):
        frame = own.to_frame()
        assert len(frame) == len(own)
        assert frame.columns.is_unique
        assert list(own[:0].to_frame().columns) == list(frame.columns) != []
        assert own._repr_html_().count("<tr>") == len(own)


def test_nested_figures_become_columns(audit):
    outcome = audit.outcomes.to_frame().iloc[0]
    names = ["protected", "group", "impact_ratio", "impact_ratio_low", "impact_ratio_high"]
    assert list(outcome[names]) == ["sex", "Male", 0.3, 0.25, 0.35]
    assert list(audit.columns.to_frame().name) == ["job", "hours", "town", "sex"]
    assert audit.groups.to_frame().nearest_miss[0] == "job = nurse -> sex = Male"
    assert audit.scorecards.to_frame().rules[0] == ("job = nurse",)
    assert audit.training.results.to_frame().accuracy[0] == 0.6


def test_a_frame_is_whole_and_its_display_is_masked(make):
    audit = Audit.of(make.everything(member="Plugh", members=9))
    assert audit.groups.to_frame().group[0] == "Plugh"
    assert "[rare group 1]" in audit.groups._repr_html_()
    assert "[rare group" not in audit.groups[1:]._repr_html_()
    assert "1 withheld" in audit.leakage._repr_html_()


def test_the_lists_are_still_tuples_that_save_and_copy(make, audit):
    assert audit.remedy.drop == ("job", "hours")
    assert to_json(Audit.of(make.everything())) == to_json(make.everything())
    assert AuditRecord(**dict(audit)).groups == audit.groups
    for again in (pickle.loads(pickle.dumps(audit)), copy.deepcopy(audit)):
        assert again == audit
        pd.testing.assert_frame_equal(again.groups.to_frame(), audit.groups.to_frame())
