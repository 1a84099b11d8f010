"""What is found in related tables, and what is not."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor import Rule
from auditor.evidence.space import LEARNED_SHARE
from auditor.search.families.paths import Existence, Totals


def shop(seed, rows_each, people=600):
    """Purchases of pure noise. ``rows_each`` takes who is in group A and a generator."""
    rng = np.random.default_rng(seed)
    member = rng.random(people) < 0.4
    who = np.arange(people).repeat(rows_each(member, rng))
    noise = {
        "aisle": rng.integers(0, 25, len(who)).astype(str),
        "paid": rng.lognormal(2, 1, len(who)).round(2),
    }
    bought = pd.DataFrame({"who": who, **noise}).assign(aisle=lambda t: "a" + t.aisle, member=member[who])
    return pd.DataFrame({"id": range(people), "g": np.where(member, "A", "B")}), bought


def found(people, bought, run=auditor.discover, **options):
    related = {"bought": bought.drop(columns="member")}
    return run(people, "g", related=related, link="id=bought.who", **{"engine": "complete", **options})


def test_a_finding_is_an_ordinary_one(bank, tmp_path):
    cards = bank["related"]["card"]
    bank = bank | {"related": bank["related"] | {"card": pd.concat([cards, cards.assign(colour="grey")])}}
    audit = auditor.audit(protected="sex", engine="complete", **bank)
    finding = audit.findings[0]
    assert str(finding.rule) == "{has card where card.colour = rose} -> sex = F"
    assert "rows where there is a linked card row whose colour is rose have sex F" in finding.sentence
    assert finding.columns == audit.remedy.drop == ("card.colour",)
    assert audit.complete
    assert audit.remedy.remaining == 0
    assert audit.leakage[0].auc > 0.7 > 0.6 > audit.leakage[0].auc_after
    audit.to_json(tmp_path / "audit.json")
    assert auditor.load(tmp_path / "audit.json") == audit
    (again,) = auditor.check(rules="{has card where colour = rose} -> sex = F", **bank).findings
    assert (again.rule, again.tp, again.p_value) == (finding.rule, finding.tp, finding.p_value)
    assert "How the tables are linked" in audit.to_html()


def test_streamed_parts_give_the_same_findings(bank):
    whole, streamed = (auditor.discover(protected=["sex", "age"], chunk_rows=n, **bank) for n in (None, 300))
    assert whole.findings == streamed.findings != ()


def test_many_rows_are_blamed_on_the_table_and_not_on_its_columns():
    people, bought = shop(0, lambda member, rng: rng.poisson(np.where(member, 20, 4)))
    audit = found(people, bought, auditor.audit, engine=["complete", "clingo"])
    assert {finding.columns for finding in audit.findings} == {("bought.*",)}
    assert (audit.remedy.drop, audit.remedy.remaining) == (("bought.*",), 0)
    assert audit.leakage[0].auc_after == 0.5


def test_a_condition_that_adds_nothing_inside_a_row_has_no_verdict():
    people, bought = shop(1, lambda member, rng: np.full(len(member), 12))
    bought.loc[np.random.default_rng(0).random(len(bought)) < np.where(bought.member, 0.5, 0.05), "aisle"] = (
        "baby"
    )
    assert {finding.columns for finding in found(people, bought).findings} == {("bought.aisle",)}
    rule = "{has bought where aisle = baby and paid > 12} -> g = A"
    (given,) = auditor.check(people, rule, related={"bought": bought}, link="id=bought.who").findings
    assert given.strength > 3
    assert (given.verdict, given.no_better_than) == (None, (("bought.aisle",),))


@pytest.mark.parametrize(
    ("plant", "start"),
    [
        (lambda t: t.assign(paid=t.paid.clip(upper=90).mask(t.member & (t.index % 20 == 0), 150)), "{has"),
        (lambda t: t.assign(aisle=t.aisle.mask(~t.member & (t.index % 20 == 0), "tools")), "not {has"),
        (lambda t: t.assign(aisle=t.aisle.mask(t.index % np.where(t.member, 2, 10) == 0, "toys")), "{count"),
    ],
)
def test_planted_rules_of_one_step(plant, start):
    people, bought = shop(2, lambda member, rng: np.full(len(member), 20))
    best = found(people, plant(bought)).findings.filter(group="A")[0]
    assert str(best.rule).startswith(start)
    assert best.separation > 0.95


def test_a_mean_over_some_rows():
    people, bought = shop(3, lambda member, rng: np.full(len(member), 8))
    food = bought.index % 2 == 0
    # Members spend more on food and less on the rest, so that all purchases together tell nothing.
    bought = bought.assign(
        aisle=np.where(food, "food", "other"), paid=bought.paid + 40 * (food == bought.member)
    )
    best = found(people, bought).findings.filter(group="A")[0]
    assert best.columns == ("bought.aisle", "bought.paid")
    assert best.separation > 0.9


@pytest.mark.slow
def test_shuffled_groups_confirm_nothing_however_many_rows_a_person_has():
    def skewed(member, rng):
        return rng.lognormal(1, 1.3, len(member)).astype(int)

    assert sum(bool(found(*shop(seed, skewed, 200)).findings.confirmed) for seed in range(20)) <= 1


def test_the_families_on_paths_get_what_the_others_do():
    assert Existence.share + Totals.share + LEARNED_SHARE == pytest.approx(1)


def test_a_value_of_one_persons_many_rows_is_rare():
    people, bought = shop(4, lambda member, rng: np.full(len(member), 12))
    bought.loc[bought.who == 0, "aisle"] = "Xyzzy"
    rules = [f"{{has bought where aisle = {value}}} -> g = A" for value in ("Xyzzy", "a17")]
    page = auditor.check(people, rules, related={"bought": bought}, link="id=bought.who").to_html()
    assert "Xyzzy" not in page
    assert "a17" in page


@pytest.mark.parametrize(
    "body",
    [
        '{has "a b/c" where "a b.x y" = "p and q" and c.n in {1, 2} and c.z is missing}',
        'not {has a} and {mean of "a.over" over a/b where b.d > 2024-01-31} < 0.5',
        "{count of a} > 2 and {share of a where a.where = where} > 0.5",
    ],
)
def test_text_reads_back(body):
    rule = Rule.parse(f"{body} -> g = A")
    assert Rule.parse(str(rule)) == rule
    assert all(name.startswith("{") for name in rule.columns)


def test_oulad():
    students, registrations = auditor.datasets.load_oulad()
    given = {"related": {"registrations": registrations}, "link": "id_student=registrations.id_student"}
    best = auditor.discover(students, "gender", engine="complete", **given).findings[0]
    assert str(best.rule) == "{has registrations where registrations.code_module = BBB} -> gender = F"
    assert (best.tp, best.fp, best.tp + best.fn) == (6797, 895, 13739)


def test_the_czech_bank(reference):
    folder = reference / "linked" / "bank"
    related = {
        name: folder / f"{name}.csv.gz" for name in ("disp", "account", "card", "trans", "order", "loan")
    }
    link = ["client_id=disp.client_id", "disp.disp_id=card.disp_id"]
    link += [f"account.account_id={name}.account_id" for name in ("disp", "trans", "order", "loan")]
    audit = auditor.discover(folder / "client.csv.gz", ["age", "sex"], related=related, link=link)
    counts = {str(f.rule): (f.tp, f.fp, f.tp + f.fn) for f in audit.findings.confirmed}
    assert counts['{has disp/account/trans where trans.k_symbol = DUCHOD} -> age = "62 or over"'] == (
        260,
        19,
        1013,
    )
    assert counts['{has disp/card where card.type = junior} -> age = "under 25"'] == (145, 0, 802)
    assert not audit.findings.confirmed.filter(protected="sex")
    assert audit.engine_runs and all(run.path for run in audit.engine_runs)
