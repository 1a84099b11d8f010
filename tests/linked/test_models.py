"""Models that read related tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import auditor
from auditor import InputError

ROSE = "{has card where card.colour = rose}"


@pytest.fixture(scope="module")
def lending(bank):
    """Loans go by floor, and less often to holders of a rose card."""
    table, card = bank["table"].drop(columns="age"), bank["related"]["card"]
    chance = 0.45 + 0.15 * table.floor - 0.4 * (card.colour == "rose")
    table = table.assign(lent=np.where(np.random.default_rng(0).random(len(table)) < chance, "yes", "no"))
    card = pd.concat([card, card[:1].assign(colour="grey")])  # With one card each, it would be a lookup.
    return table, {"related": {"card": card}, "link": "id=card.holder"}


def test_flatten_adds_what_is_lacking_and_keeps_the_index():
    people = pd.DataFrame({"id": [1, 2, 3]}, index=list("cba"))
    given = {"related": {"t": pd.DataFrame({"who": [1, 1, 3], "k": list("PqP"), "x": [1, 4, 5]})}}
    given["link"] = "id=t.who"
    flat = auditor.flatten(people, ["id", "{has t where t.k = p}", "{mean of  t.x over t}"], **given)
    expected = {"{has t where t.k = p}": [True, False, True], "{mean of t.x over t}": [2.5, np.nan, 5]}
    pd.testing.assert_frame_equal(flat, people.assign(**expected))
    with pytest.raises(InputError, match="'x' is no column of the frame"):
        auditor.flatten(people, "x", **given)


def test_a_flattened_table_is_not_mistaken_for_the_main_one(lending):
    table, given = lending
    with pytest.raises(InputError, match="named as a formula on related rows"):
        auditor.audit(auditor.flatten(table, ROSE, **given), "sex")


def test_a_finding_picks_its_rows(lending):
    table, given = lending
    finding = auditor.discover(table, "sex", engine="complete", **given).findings[0]
    assert list(finding.hits(table, **given).id) == list(
        given["related"]["card"].query("colour == 'rose'").holder
    )


@pytest.mark.parametrize("own", [True, False])
def test_a_models_gap_is_traced_to_a_linked_rule(lending, own):
    table, given = lending
    inputs = auditor.flatten(table, ROSE, **given)[["floor", ROSE]]
    model = LogisticRegression().fit(inputs, table.lent) if own else None
    result = auditor.audit_model(
        table, "sex", model=model, label="lent", positive="yes", engine="complete", alternatives=own, **given
    )
    leading = result.model.columns[0]
    assert not result.problems
    assert leading.column.startswith("{has card where card.colour")
    assert result.findings[leading.findings[0]].columns == ("card.colour",)
    assert ROSE in str(result) + result.to_html()
    if own:
        assert (ROSE,) in [one.columns for one in result.model.search.alternatives if one.family == "drop"]


def test_training_takes_a_linked_rule_as_its_proxy(lending, tmp_path):
    pytest.importorskip("torch")
    table, given = lending
    result = auditor.train(
        table,
        "sex",
        label="lent",
        positive="yes",
        engine="complete",
        leakage=False,
        steps=60,
        anneal_steps=30,
        seeds=1,
        **given,
    )
    assert str(result.training.proxy.rules[0].rule) == f"{ROSE} -> sex = F"
    result.models["erm"].save(tmp_path / "erm.safetensors")
    model = auditor.load_model(tmp_path / "erm.safetensors")
    with pytest.raises(InputError, match=r"auditor\.flatten"):
        model.predict_proba(table)
    flat = auditor.flatten(table, model.feature_names_in_, **given)
    chances = pd.Series(model.predict_proba(flat)[:, 1]).groupby(flat[ROSE]).mean()
    assert chances[True] < chances[False] - 0.1
