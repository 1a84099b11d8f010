from contextlib import suppress
from random import Random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import auditor
from auditor import Condition, InputError, Rule
from auditor.language.group import Group, Membership
from auditor.wording import percent

AWKWARD = [
    "A-B",
    "a b",
    "O'Brien",
    "'quoted'",
    "02134",
    "-1.5",
    "1e5",
    "Zoë",
    "x). :- halt. %",
    "and",
    "a->b",
    "is",
]
texts = st.one_of(st.sampled_from([*AWKWARD, "column", "inf", "a-", "in", "missing"]), st.text())
values = st.one_of(texts, st.integers(), st.floats(allow_nan=False))
conditions = st.one_of(
    st.builds(Condition, texts, st.sampled_from("=<>"), values),
    st.builds(Condition, texts, st.just("missing")),
    st.builds(Condition, texts, st.just("in"), st.lists(values, min_size=1, max_size=3)),
    st.builds(Condition, texts, st.sampled_from("=<>"), st.none(), texts),
)
heads = st.one_of(
    st.builds(Group.of, texts, values),
    st.just(Group((Membership("age", low=25, high=40), Membership("sex", "F")))),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(conditions, min_size=1, max_size=3), heads)
def test_rule_text_parses_back(body, head):
    rule = Rule(tuple(body), head)
    assert Rule.parse(str(rule)) == rule
    assert str(rule).isprintable()


def test_text_as_people_type_it():
    rule = Rule.parse(
        "marital status = Never married AND zip=02134 and name = O'Brien and n>-1.5->Race='a b'"
    )
    assert [(c.column, c.value) for c in rule.conditions] == [
        ("marital status", "Never married"),
        ("n", -1.5),
        ("name", "O'Brien"),
        ("zip", "02134"),
    ]
    assert (rule.protected, rule.group) == ("Race", "a b")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = 1", "expected '->', found the end"),
        ("a >= 1 -> s = F", "found '>='"),
        ('a = "x -> s = F', "quote is not closed"),
        ("income = <=50K -> s = F", "double quotes"),
        ("a = 1 -> s = F and s = M", "one group of 's'"),
        ("", "a column name"),
    ],
)
def test_bad_text(text, cause):
    with pytest.raises(InputError, match=cause):
        Rule.parse(text)


def test_sentences():
    assert Rule.parse("n < 9 and n > 2 and j in {a, b} -> sex = Male").sentence == (
        "Rows where j is a or b and n is above 2 and below 9 are Male."
    )
    assert Rule.parse("a is missing -> age >= 40").sentence == "Rows where a is missing have age 40 and over."


FRAME = pd.DataFrame(
    {
        "n": [1.0, 2.0, None, float("inf")],
        "k": [2, 2, 2, 2**53 + 1],
        "t": ["x", None, "y", "x"],
        "d": pd.to_datetime(["2020-01-01", "2021-06-01", None, "2019-01-01"]),
    },
    index=[9, 9, 3, 1],
)


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        ("n < 2", [0]),
        ("n > 1.5", [1, 3]),
        ("n = inf", [3]),
        ("n is missing", [2]),
        ("t = X", [0, 3]),
        ("t in {x, y, z}", [0, 2, 3]),
        ("n < column k", [0]),
        ("n = column k", [1]),
        (f"k > {2**53}", [3]),
        ("d > 2019-12-31 and t = x", [0]),
    ],
)
def test_masks(body, rows):
    assert Rule.parse(f"{body} -> s = F").mask(FRAME).nonzero()[0].tolist() == rows


@pytest.mark.parametrize(
    ("body", "cause"), [("t < 3", "no order"), ("n = x", "holds numbers"), ("d < 5", "holds dates")]
)
def test_a_value_of_the_wrong_type(body, cause):
    with pytest.raises(InputError, match=cause):
        Rule.parse(f"{body} -> s = F").mask(FRAME)


def test_almost_all_is_never_shown_as_all():
    assert [percent(share) for share in (1, 0.999999, 0.9999, 0.675, 0.058, 0)] == [
        *("100%", "over 99.99%", "99.99%", "68%", "5.8%", "0%")
    ]


def test_an_ambiguous_column_that_the_rule_does_not_use_is_no_obstacle():
    frame = pd.DataFrame({"day": ["01/02/2024", "03/04/2024"], "n": [1, 2]})
    assert Rule.parse("n > 1 -> s = F").mask(frame).tolist() == [False, True]
    assert Rule.parse("day < 2024-01-15 -> s = F").mask(frame, date_order="month-first").tolist() == [
        True,
        False,
    ]


def test_damaged_rule_text_gives_a_rule_or_an_input_error():
    random = Random(0)
    whole = [
        'n > 1.5 and t in {x, "y z"} and k is missing -> s = F',
        "n < column k and d > 2020-01-01T10:00 -> s in {F, 'M'}",
        "t = x -> k >= 1 and k < 1e3",
    ]
    pieces = [*"\"'\\{},=<>-\0 ", "and", "column", "in", "nan", "inf", "9" * 5000, '"\\ud800"', "->", "1e999"]
    frame, counted = FRAME.assign(s=["F", "M", "F", "M"]), 0
    for _ in range(1500):
        text = list(random.choice(whole))
        for _ in range(random.randint(1, 2)):
            at = random.randrange(len(text))
            text[at : at + random.randint(0, 3)] = random.choice(pieces)
        with suppress(InputError):
            rule = Rule.parse("".join(text))
            assert Rule.parse(str(rule)) == rule
            counted += bool(auditor.check(frame, rule).to_json())
    assert counted > 20
