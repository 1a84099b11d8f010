"""People who fill many rows are found without --id, and real proxies are not mistaken for their ids."""

import numpy as np
import pandas as pd
import pytest

import auditor


def people(count, seed=0):
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "sex": draw.choice(["F", "M"], count),
            "age": draw.integers(18, 80, count),
            "job": draw.choice(list("abcdefgh"), count),
            "town": draw.choice(list("uvwxyz"), count),
            "hours": draw.integers(10, 60, count),
            "rooms": draw.integers(1, 8, count),
        }
    )


def panel(name, count=200, months=6):
    rows = (
        people(count).assign(**{name: [f"p{n}" for n in range(count)]}).loc[np.arange(count).repeat(months)]
    )
    return rows.assign(spend=np.random.default_rng(1).normal(size=len(rows)).round(2))


def audited(table, protected="sex", **options):
    return auditor.discover(table, protected, max_columns=1, plain=True, **options)


@pytest.mark.parametrize("options", [{}, {"ignore": "k 7"}, {"feature": "job"}])
def test_an_id_is_named_in_every_summary_whatever_its_name_or_role(options):
    audit = audited(panel("k 7"), **options)
    assert (audit.repeats.column, audit.repeats.rows_each) == ("k 7", 6)
    for said in (str(audit), audit._repr_html_()):
        assert "k 7 looks like a person" in said
        assert "--no-id" in said


def test_the_page_says_so_on_its_first_screen():
    first_screen = audited(panel("customer")).to_html().partition("<main>")[2].partition("<nav")[0]
    assert "<code>--no-id</code>" in first_screen


def test_the_name_tells_an_id_from_a_first_name_where_nothing_else_is_fixed():
    assert audited(panel("Customer ID")[["Customer ID", "sex", "spend"]]).repeats.column == "Customer ID"
    assert audited(panel("first")[["first", "sex", "spend"]]).repeats is None


@pytest.mark.parametrize(
    ("name", "stem"), [("subject", "kind "), ("account", "kind "), ("subject", "MATH10")]
)
def test_values_under_a_name_that_may_mean_a_thing_are_not_cleared(name, stem):
    rows = people(1200)
    kind = np.random.default_rng(1).integers(0, 12, len(rows)) * 2 + (rows.sex == "F")
    rows[name] = [stem + chr(ord("a") + at) for at in kind]
    assert [doubt.column for doubt in audited(rows).doubts if doubt.asks] == [name]
    assert audited(rows, no_id=True).findings.confirmed[0].columns == (name,)
    assert not any(doubt.asks for doubt in audited(rows, ignore=name).doubts)


@pytest.mark.parametrize("options", [{"id": "customer"}, {"paper": True}, {"no_id": True}])
def test_nobody_is_looked_for_where_the_options_settle_it(options):
    assert audited(panel("customer"), **options).repeats is None


def test_copied_rows_are_noticed_under_new_row_numbers():
    audit = audited(pd.concat([people(300)] * 3).assign(row=range(900)))
    assert audit.repeats.column is None
    assert audit.repeats.rows_each == pytest.approx(3, abs=0.1)
    assert "Rows look copied" in str(audit)


def test_rows_that_are_equal_because_two_columns_go_together_are_no_copies():
    draw = np.random.default_rng(0)
    born, female = draw.integers(1930, 1975, 3000), draw.random(3000) < 0.4
    retired = born + draw.integers(58, 62, 3000) + 5 * ~female
    table = pd.DataFrame({"born": born, "retired": retired, "floor": draw.integers(0, 9, 3000)})
    table["sex"] = np.where(female, "F", "M")
    assert audited(table).repeats is None
    assert audited(pd.concat([table[:1000]] * 3)).repeats.column is None


def test_copies_of_one_group_alone_are_noticed():
    table = people(600)
    assert audited(pd.concat([table, table[table.sex == "F"]])).repeats.column is None


def test_copies_are_told_from_the_natural_duplicates_of_a_real_table():
    adult = auditor.datasets.load_adult().drop(columns="fnlwgt")
    assert audited(adult.assign(title=adult.sex)).repeats is None
    assert audited(pd.concat([adult, adult])).repeats.rows_each == pytest.approx(2, abs=0.2)


def test_a_streamed_sample_gives_the_same_answer(tmp_path):
    panel("who", 10_000, 3).sample(frac=1, random_state=0).to_parquet(tmp_path / "t.parquet")
    whole, streamed = (audited(tmp_path / "t.parquet", chunk_rows=n).repeats for n in (None, 7000))
    assert whole == streamed
    assert (whole.column, whole.rows_each) == ("who", pytest.approx(3, abs=0.2))


def first_names(table, draw):
    name = table.sex + draw.integers(0, 100, len(table)).astype(str)
    return table.assign(first=name, title=table.sex + "x", initial=name.str[:2])


def postcodes(table, draw):
    code = draw.integers(0, 150, len(table))
    sex = np.where((code % 2 == 0) ^ (draw.random(len(table)) < 0.05), "F", "M")
    return pd.DataFrame({"zip": code, "city": code // 5, "state": code // 30, "rent": code % 17, "sex": sex})


def years_of_birth(table, draw):
    age = table.age
    band = np.where(age < 40, "young", "old")
    return pd.DataFrame(
        {"born": 2020 - age, "age": age, "retires": 2087 - age, "era": age // 15, "sex": band}
    )


def few_values(table, draw):
    return table[["job", "town", "sex"]].assign(title=table.sex + "x")


def answers_that_go_together(table, draw):
    mood = draw.random(len(table)) < 0.5
    answers = {f"q{n}": mood ^ (draw.random(len(table)) < 0.1) for n in range(14)}
    return table[["sex"]].assign(**answers)


@pytest.mark.parametrize(
    "build", [first_names, postcodes, years_of_birth, few_values, answers_that_go_together]
)
def test_ordinary_tables_have_no_people(build):
    audit = audited(build(people(3000), np.random.default_rng(2)))
    assert (audit.repeats, questions(audit)) == (None, [])


def questions(audit):
    return [doubt.text for doubt in audit.doubts if doubt.asks]


def visits(seed, ids, even=True):
    """Pure noise, in which a person has one fixed column, one that wavers, and four that are drawn anew."""
    draw = np.random.default_rng(seed)
    person = np.arange(120).repeat(12 if even else draw.integers(3, 22, 120))
    return pd.DataFrame(
        {
            "k": ids[person],
            "sex": draw.choice(["F", "M"], 120)[person],
            "branch": draw.choice(list("abcdefgh"), 120)[person],
            "level": (draw.normal(size=120)[person] + draw.normal(0, 0.3, len(person))).round(1),
            **{f"x{n}": draw.integers(0, 9, len(person)) for n in range(4)},
        }
    )


IDS = {
    "serial": 1000 + np.arange(120),
    "scattered": np.random.default_rng(0).choice(10**8, 120),
    "coded": np.array([f"{n * 7919:x}-7" for n in range(120)]),
}


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("even", [True, False])
def test_noise_is_not_confirmed_and_the_user_is_asked_about_a_column_that_was_to_be_audited(ids, even):
    table = visits(0, IDS[ids], even)
    audit = auditor.discover(table, "sex")
    assert auditor.discover(table, "sex", no_id=True).findings.confirmed
    assert (audit.repeats.column, len(audit.findings.confirmed)) == ("k", 0)
    assert [(doubt.column, doubt.asks) for doubt in audit.doubts] == [("k", True)]
    for answer in ({"id": "k"}, {"no_id": True}, {"ignore": "k"}):
        assert not questions(audited(table, **answer))


@pytest.mark.parametrize("name", ["first_name", "postcode", "homeZip"])
def test_a_name_or_a_place_is_confirmed_though_it_fixes_all_that_an_id_would(name):
    audit = auditor.discover(visits(0, IDS["coded"]).rename(columns={"k": name}), "sex")
    assert (audit.repeats, audit.doubts) == (None, ())
    assert audit.findings.confirmed[0].columns == (name,)


def test_a_column_that_fixes_only_the_group_is_confirmed_whatever_it_is_called():
    table = first_names(people(3000), np.random.default_rng(0)).drop(columns=["title", "initial"])
    audit = auditor.discover(table.rename(columns={"first": "c1"}), "sex")
    assert (audit.repeats, audit.doubts, audit.findings.confirmed[0].columns) == (None, (), ("c1",))


@pytest.mark.parametrize("name", ["store_customer_id", "PatientNo", "USER_ID", "respondent"])
def test_a_name_settles_that_a_column_is_an_id(name):
    audit = audited(panel(name))
    assert (audit.settings["id"], audit.doubts) == (name, ())


def test_ids_that_were_issued_group_by_group_are_found():
    table = visits(0, IDS["serial"])
    assert audited(table.assign(sex=np.sort(table.sex))).repeats.column == "k"


def test_equally_common_codes_that_fix_only_the_group_stay_candidates_and_are_asked_about():
    audit = audited(people(400).assign(room=np.arange(400) % 20, sex=["F", "M"] * 200).iloc[:, [0, 6]])
    assert not audit.settings["id"]
    assert [doubt.text for doubt in audit.doubts] == ["room may be a person's id"]


def test_a_subject_that_is_taught_stays_a_proxy():
    table, draw = people(3000), np.random.default_rng(1)
    subject = draw.integers(0, 12, 3000) * 2 + ((table.sex == "F") ^ (draw.random(3000) < 0.05))
    audit = auditor.discover(table.assign(subject=[f"s{n}" for n in subject]), "sex")
    assert (audit.repeats, audit.findings.confirmed[0].columns) == (None, ("subject",))


def test_copies_are_no_more_evidence_than_their_originals():
    table = people(60)
    copied = pd.concat([table] * 20).assign(row=range(1200))
    audit = auditor.discover(copied, "sex")
    assert auditor.discover(copied, "sex", no_id=True).findings.confirmed
    assert not audit.findings.confirmed
    assert [group.effective_rows for group in audit.groups] == list(table.sex.value_counts().sort_index())


def test_later_tables_go_by_the_person_that_was_signed():
    signed = auditor.discover(panel("who").assign(title=lambda t: t.sex + "x"), "sex", ignore="who")
    few = panel("who", count=6).assign(title=lambda t: t.sex + "x")
    assert signed.settings["id"] == "who"
    assert sum(group.effective_rows for group in auditor.monitor(few, signed).groups) == 6
