"""The learners and Prolog on related tables."""

import subprocess

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.logic import linked

PLANTED = "{has account/trans where trans.amount > 3000 and trans.kind = pension} -> age = old"


@pytest.fixture(scope="module")
def checked(bank):
    rules = [
        PLANTED,
        "not {has account/trans where account.plan = a and trans.till in {x, y}} and floor > 1 -> age = old",
        "{has account/trans where till = x} and {has account/trans where till = y} -> age = old",
        "{share of account/trans where amount > 3000 and till = z} = 0.5 -> age = old",
        "{sum of amount over account/trans where till = x} < 2500 -> age = old",
        "{mean of amount over account/trans where till = x} is missing -> age = old",
        "{count of account/trans where till = y} > 1 -> age = old",
        "account.plan = b and {has account/trans where till = x} -> age = old",
    ]
    return lambda **options: auditor.check(rules=rules, **bank, **options)


def test_counting_alone_cannot_see_two_conditions_on_one_row(bank):
    audit = auditor.discover(protected="age", engine="complete", **bank)
    assert not [finding for finding in audit.findings if "{has" in str(finding.rule)]


def test_two_conditions_on_one_row_are_learned_and_recounted(bank, engine, prolog):
    audit = auditor.discover(protected="age", engine=engine, verify=True, ignore=["sex", "card.*"], **bank)
    (finding,) = audit.findings.confirmed.filter(group="old")
    assert str(finding.rule) == PLANTED
    assert (finding.fp, finding.fn, finding.found_by) == (0, 0, (engine,))
    assert finding.columns == ("trans.amount", "trans.kind")
    assert finding.held_out.tp + finding.held_out.tn >= len(bank["table"]) / 2
    assert audit.verified
    assert not audit.problems


def test_clingo_runs_by_default_and_joins_the_main_row(bank):
    table, plans = bank["table"], bank["related"]["account"].plan
    table = table.assign(g=np.where((table.floor > 1) == (plans == "a"), "A", "B"))
    twice = pd.concat([bank["related"]["account"]] * 2).drop(columns="account_id")  # So it is no lookup.
    given = {"related": {"account": twice}, "link": bank["link"][0]}
    best = auditor.discover(table, "g", **given).findings.confirmed[0]
    assert (best.columns, best.found_by, best.fp) == (("account.plan", "floor"), ("clingo",), 0)


def test_under_id_the_test_is_on_other_people(bank):
    twice = {**bank, "table": pd.concat([bank["table"]] * 2)}
    (finding,) = auditor.discover(protected="age", id="id", engine="clingo", **twice).findings.filter(
        group="old"
    )
    assert str(finding.rule) == PLANTED
    assert 0 < finding.held_out.tp < finding.tp
    assert finding.held_out.tp % 2 == finding.held_out.tn % 2 == 0


def test_a_heavy_path_is_thinned_and_keeps_its_rare_rows(bank, monkeypatch):
    monkeypatch.setattr(linked, "MOST_JOINED_ROWS", 1500)
    trans = bank["related"]["trans"]
    usual = trans[trans.kind != "pension"]
    related = {
        **bank["related"],
        "trans": pd.concat([trans, *[usual.assign(amount=usual.amount[::-1].values)] * 40]),
    }
    audit = auditor.discover(bank["table"], "age", related=related, link=bank["link"], engine="clingo")
    assert any("Along account/trans, clauses were learned from only some" in n.text for n in audit.notices)
    best = audit.findings.confirmed.filter(group="old")[0]
    assert best.columns == ("trans.amount", "trans.kind")
    assert best.separation > 0.95


def test_prolog_recounts_every_kind(checked, prolog):
    audit = checked(verify=True)
    assert audit.verified
    assert all(
        0 < finding.tp < finding.tp + finding.fp + finding.fn + finding.tn for finding in audit.findings
    )


def test_an_export_runs_alone(bank, checked, prolog, tmp_path):
    audit = checked()
    (tmp_path / "rules.pl").write_text(auditor.to_prolog(audit, bank["table"], related=bank["related"]))
    goal = "forall(clause(age(R, old), B), (findall(R, B, L), sort(L, S), length(S, N), print(N), nl))"
    done = subprocess.run(
        ["swipl", "-g", goal, "-t", "halt", tmp_path / "rules.pl"], capture_output=True, text=True
    )
    assert done.stderr == ""
    assert list(map(int, done.stdout.split())) == [finding.tp + finding.fp for finding in audit.findings]


def test_why_and_queries(bank, checked, prolog):
    audit, row = checked(), int((bank["table"].age == "old").argmax())
    with auditor.PrologSession(bank["table"], audit, related=bank["related"]) as session:
        why = session.why(0, row)
        assert why.fires
        assert list(why.steps[0].cells.values()) == [1]
        goal = f"link({row}, card, _Card), 'card.colour'(_Card, Colour)"
        assert session.query(goal) == [{"Colour": bank["related"]["card"].colour[row]}]


def test_background_knowledge_follows_links(bank, prolog, tmp_path):
    (tmp_path / "bank.pl").write_text(
        ":- condition(retired/1).\n"
        "retired(Row) :- link(Row, account, A), link(A, trans, T),\n"
        "    'trans.kind'(T, pension), 'trans.amount'(T, X), X > 3000.\n"
    )
    audit = auditor.audit(
        protected="age", background=tmp_path / "bank.pl", engine="complete", leakage=False, **bank
    )
    (finding,) = audit.findings.filter(column="retired", group="old")
    assert finding.fp == finding.fn == 0
    assert set(audit.remedy.drop) < {"trans.kind", "trans.amount"}


def test_encode_writes_the_tables_as_relations(bank):
    tasks = auditor.encode(protected="age", **bank)
    facts = next(task.files["bk.pl"] for task in tasks if "to_trans" in task.files["bias.pl"])
    assert all(name in facts for name in ("to_account(0,", "to_trans(", "trans_kind_is_pension("))
