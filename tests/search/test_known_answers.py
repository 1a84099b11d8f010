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

FINDINGS = {
    "Adult-sex": [
        *(
            ("proxy", "Male", c)
            for c in ("relationship", "marital-status", "occupation", "education-num hours-per-week")
        ),
        *(("concentrated", "Female", column) for column in ("relationship", "occupation")),
    ],
    "Adult-race": [
        *(("proxy", "White", column) for column in ("relationship", "marital-status", "hours-per-week")),
        ("narrow", "Asian-Pac-Islander", "native-country"),
    ],
    "CreditCard-marriage": [("proxy", 2, "AGE")],
    "Lawschool-race": [
        *(("proxy", "b'white'", column) for column in ("lsat", "ugpa", "zfygpa", "zgpa", "fam_inc")),
        ("concentrated", "b'black'", "lsat"),
    ],
}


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


@pytest.mark.parametrize("name", FINDINGS)
def test_findings(audited, name):
    found = [(f["verdict"], f["group"], " ".join(f["columns"])) for f in audited(name, "--plain")]
    assert set(FINDINGS[name]) <= set(found)


def test_the_age_threshold_is_near_29(audited):
    (finding,) = (
        f for f in audited("CreditCard-marriage", "--plain") if f["columns"] == ["AGE"] and f["group"] == 2
    )
    assert finding["conditions"][0]["op"] == "<"
    assert 28 <= finding["conditions"][0]["value"] <= 30


def test_oulad_has_one_proxy(audited):
    assert {(f["verdict"], *f["columns"]) for f in audited("OULAD-gender", "--plain")} == {
        ("proxy", "code_module")
    }


def test_ricci(audited):
    found = {(f["group"], *f["columns"]) for f in audited("Ricci-race", "--plain")}
    assert {("W", "Oral"), ("W", "Written"), ("W", "Combine"), ("B", "Written")} <= found


@pytest.mark.parametrize("name", ["BankMarketing-marital", "COMPAS-race", "CreditCard-sex"])
def test_none(audited, name):
    assert audited(name, "--plain") == []


def test_a_set_of_countries(audited):
    (finding,) = (f for f in audited("Adult-race") if f["group"] == "Asian-Pac-Islander")
    assert finding["conditions"][0]["op"] == "in"
    assert finding["recall"] > 0.5
    assert finding["precision"] > 0.85
