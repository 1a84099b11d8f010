"""An audit says what it could not test, what its claim of completeness covers, and nothing of rare words."""

import re

import numpy as np
import pandas as pd
import pytest

import auditor

ROWS = 600


@pytest.fixture
def member(rng):
    return rng.random(ROWS) < 0.4


@pytest.fixture
def table(rng, member):
    return lambda **columns: pd.DataFrame(
        {**columns, "deck": rng.choice(list("abc"), ROWS), "g": np.where(member, "A", "B")}
    )


@pytest.fixture
def names(rng, member, made_up):
    titles = np.where(member, rng.choice(["Mrs.", "Miss."], ROWS), "Mr.").astype(object)
    return made_up(ROWS) + ", " + titles + " " + made_up(ROWS)


def said(audit):
    return " ".join(audit.to_text().split())


def little_tested(audit):
    return {column.reading.name: column.little_tested for column in audit.columns if column.little_tested}


@pytest.mark.parametrize("repeats", [0, 1])
def test_names_are_searched_and_listed_whether_or_not_one_repeats(table, names, member, repeats):
    first, second = np.flatnonzero(member)[:2]
    names[second] = names[first if repeats else second]
    audit = auditor.audit(table(name=names), "g")
    assert audit.remedy.drop == ("name",) and audit.leakage[0].auc > 0.99
    assert little_tested(audit)["name"].endswith("its words, starts and ends were searched")
    assert "Columns tested only in part: name" in said(audit)
    assert "is not audited" not in str(audit.notices)


def test_one_repeat_does_not_make_a_column_look_audited(table, names):
    names[1] = names[0]
    audit = auditor.discover(table(name=names), "g", plain=True)
    assert little_tested(audit) == {"name": "100% of its filled cells have a value that is too rare to test"}
    assert "No column was set aside" not in said(audit)
    assert "Tested only in part: name." in str(audit)


@pytest.mark.parametrize("plain", [False, True])
def test_each_way_to_be_left_with_little_to_test(table, made_up, rng, plain):
    words, rows = made_up(ROWS), np.arange(ROWS)
    frame = table(
        gappy=np.where(rows % 3, words, None),
        one_common=np.where(rows % 4, words, "other"),
        forced=np.where(rows % 4, words, rows.astype(str)),
        nearly_empty=np.where(rows < 4, rows, np.nan),
        few_rare=np.where(rows % 4, "usual", words),
        often_blank=np.where(rows % 9, "N/A", rows.astype(str)),
        amount=rng.random(ROWS),
    )
    audit = auditor.discover(frame, "g", numeric="forced", plain=plain)
    assert set(little_tested(audit)) == {"gappy", "one_common", "forced", "nearly_empty"}


def test_numbers_in_text_are_untested_only_where_they_are_not_searched(table):
    frame = table(pay=["000", *map(str, range(1001, 1000 + ROWS - 1)), "1001"])
    assert not little_tested(auditor.discover(frame, "g"))
    assert "pay" in little_tested(auditor.discover(frame, "g", plain=True))


def test_the_claim_of_completeness_names_its_kinds_its_floor_and_what_lies_outside(table, names, rng, member):
    born = rng.integers(1940, 2000, ROWS)
    unrelated = rng.permutation(names)
    text = said(auditor.audit(table(name=unrelated, born=born, retired=born + 65 - 5 * member), "g"))
    assert "derived from them (starts and ends, words)" in text
    assert "any one word that 10 rows have" in text
    assert "recall above 15% (1% for a giveaway)" in text
    tried = text.partition(" were tried too, but lie outside that claim")[0].rpartition(". ")[2]
    assert all(kind in tried for kind in ("sets of words", "differences", "ratios", "sums"))
    assert "Rows look copied" not in text


def test_no_word_or_piece_of_under_ten_rows_reaches_the_page(rng, member, table, made_up, tmp_path):
    """In a small group, nine rows are enough for a finding, a nearest miss or a rule of a scorecard."""
    rows = rng.permutation(ROWS)
    nine = member & (member.cumsum() <= 9)
    frame = table(
        cv=made_up(ROWS) + np.where(nine, " zqword", " usual").astype(object),
        code=np.where(nine, "zqxv", "abcd").astype(object) + made_up(ROWS),
        email=made_up(ROWS) + np.where(nine, "@zqhost.org", "@usual.org").astype(object),
        clubs=np.where(nine, "zqclub;go", rng.choice(["go;chess", "chess", "go", "chess;go"], ROWS)),
        hours=np.where(nine, "zqleave", np.where(rows % 5, rows.astype(str), rng.choice(["", "NA"], ROWS))),
    )
    frame.loc[member & (member.cumsum() > 24), "g"] = "B"
    audit = auditor.audit(frame, "g", engine=["complete", "clingo"], max_columns=1)
    named = " ".join(str(finding.rule) for finding in audit.findings)
    assert "zq" in named and "zqleave" in named
    audit.to_html(tmp_path / "page.html")
    page = re.sub(r"base64,[\w+/=]+", "", (tmp_path / "page.html").read_text())
    assert "withheld" in page
    assert re.findall(r"\bzq\w*", page) == []


def test_words_too_rare_for_a_large_table_are_a_doubt_where_a_group_is_small(table, prose, monkeypatch):
    frame = table(cv=prose(ROWS))
    assert not auditor.discover(frame, "g", max_columns=1).doubts
    monkeypatch.setattr("auditor.language.vocabulary.ONE_IN", 20)
    (doubt,) = auditor.discover(frame, "g", max_columns=1).doubts
    assert doubt.text == "words of cv that fewer than 30 rows have were not tried"


def test_a_search_of_samples_alone_is_a_doubt(table):
    (doubt,) = auditor.discover(table(), "g", engine="clingo", runs=1).doubts
    assert doubt.way_out == "add --engine complete"
    assert not auditor.discover(table(), "g", engine=["clingo", "complete"], runs=1).doubts
