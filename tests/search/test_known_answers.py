"""The tables of the proxy paper, whose counts were taken independently with pandas."""

import json

import pandas as pd
import pytest

COUNTS = [
    ("Adult-sex", "relationship = Husband -> sex = Male", 18665, 1),
    ("Adult-sex", "occupation = Craft-repair -> sex = Male", 5705, 315),
    ("Adult-race", "education = Bachelors and native-country = United-States -> race = White", 6386, 579),
    ("Ricci-race", "Combine > 79 -> Race = W", 17, 1),
    ("CreditCard-marriage", "AGE = 27 -> MARRIAGE = 2", 1221, 256),
    ("OULAD-gender", "code_module = BBB -> gender = F", 6936, 910),
]

CONFIRMED = {
    "Adult-sex": [("Male", "relationship"), ("Male", "marital-status"), ("Male", "occupation")],
    "Adult-race": [(group, "native-country") for group in ("Asian-Pac-Islander", "Other", "Black")],
    "CreditCard-marriage": [(2, "AGE")],
    "Lawschool-race": [("b'black'", column) for column in ("lsat", "ugpa", "zgpa")],
    "OULAD-gender": [("F", "code_module")],
    "Ricci-race": [("W", "Oral"), ("B", "Written")],
}
AT_LEAST_WEAK = {
    "Adult-sex": ("Female", "hours-per-week"),
    "Adult-race": ("Black", "relationship"),
    "Lawschool-race": ("b'hisp'", "lsat"),
    "COMPAS-race": ("African-American", "priors_count"),
}
BROAD = ("proxy", "narrow", "concentrated")


@pytest.fixture
def audited(reference, command):
    def run(name, *options):
        path = reference / "paper" / f"{name}.csv.gz"
        protected = pd.read_csv(path, nrows=0).columns[-1]
        done = command("audit", path, "--protected", protected, "--no-leakage", "--json", "-", *options)
        assert done.status == 0
        return json.loads(done.out)["findings"]

    return run


@pytest.mark.parametrize(("name", "rule", "tp", "fp"), COUNTS)
def test_counts(reference, command, name, rule, tp, fp):
    done = command("check", reference / "paper" / f"{name}.csv.gz", "--rule", rule, "--json", "-")
    (finding,) = json.loads(done.out)["findings"]
    assert (finding["tp"], finding["fp"]) == (tp, fp)


def on_one_column(findings, *verdicts):
    return {
        (f["group"], *f["columns"]) for f in findings if len(f["columns"]) == 1 and f["verdict"] in verdicts
    }


@pytest.mark.parametrize("name", CONFIRMED)
def test_confirmed_findings(audited, name):
    assert set(CONFIRMED[name]) <= on_one_column(audited(name), *BROAD, "giveaway")


@pytest.mark.parametrize("name", AT_LEAST_WEAK)
def test_findings_that_are_at_least_weak(audited, name):
    assert AT_LEAST_WEAK[name] in on_one_column(audited(name), *BROAD, "weak")


def test_wife_is_a_giveaway_beside_the_broader_rule(audited):
    found = [f for f in audited("Adult-sex") if (f["group"], f["columns"]) == ("Female", ["relationship"])]
    assert [f["verdict"] for f in found] == ["concentrated", "giveaway"]
    assert found[1]["rule"] == "relationship = Wife -> sex = Female"


def test_being_the_majority_confirms_nothing(audited):
    assert not [f for f in audited("Adult-race") if f["group"] == "White" and f["verdict"] in BROAD]


def test_mortgages(reference, command):
    roles = ("--protected", "race", "--protected", "ethnicity", "--ignore", "sex", "--ignore", "age")
    table = reference / "lending/hmda.csv.gz"
    done = command("audit", table, *roles, "--ignore", "high_priced", "--no-leakage", "--json", "-")
    findings = json.loads(done.out)["findings"]
    confirmed = on_one_column(findings, *BROAD)
    assert {("Asian", "loan_amount"), ("Asian", "property_value")} <= confirmed
    assert {("Black", "debt_to_income"), ("Hispanic", "debt_to_income")} <= on_one_column(
        findings, *BROAD, "weak"
    )
    assert "White" not in {group for group, _ in confirmed}


def test_the_papers_verdicts(audited):
    found = on_one_column(audited("Adult-race", "--paper", "--plain"), "proxy")
    assert {("White", column) for column in ("relationship", "marital-status", "hours-per-week")} <= found


@pytest.mark.parametrize("name", ["BankMarketing-marital", "CreditCard-sex"])
def test_nothing_broad_is_confirmed(audited, name):
    assert not [f for f in audited(name, "--plain") if f["verdict"] in BROAD]


def test_a_set_of_countries(audited):
    finding = audited("Adult-race")[0]
    assert (finding["group"], finding["conditions"][0]["op"]) == ("Asian-Pac-Islander", "in")
    assert finding["recall"] > 0.5
    assert finding["precision"] > 0.85
