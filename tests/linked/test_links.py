"""Naming related tables, and what is said of their keys."""

import shlex

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor import InputError
from auditor.linked import keys
from auditor.report.repeat import invocation
from auditor.table.table import Doubt

PEOPLE = pd.DataFrame({"id": [1, 2, 3, 4], "sex": list("FMFM")})


def fired(table, body, **options):
    (finding,) = auditor.check(table, f"{body} -> sex = F", **options).findings
    return finding.tp, finding.fp


@pytest.fixture
def files(bank, tmp_path, monkeypatch):
    """The bank in three formats, as the arguments of a command."""
    monkeypatch.chdir(tmp_path)
    bank["table"].to_csv("clients.csv", index=False)
    bank["related"]["card"].to_json("card.jsonl", orient="records", lines=True)
    bank["related"]["account"].to_parquet("account.parquet")
    related = ["--related", "card=card.jsonl", "--related", "account=account.parquet"]
    return ["clients.csv", *related, "--link", "id=card.holder", "--link", "account.client=id"]


def test_flags_toml_and_the_repeat_command_agree(files, command, tmp_path):
    (tmp_path / "a.toml").write_text(
        'link = ["id=card.holder", "account.client=id"]\n'
        '[related]\ncard = "card.jsonl"\naccount = "account.parquet"\n'
    )
    common = ["--protected", "sex", "--no-leakage", "--engine", "complete"]
    assert command("audit", *files, *common, "--json", "a.json").status == 0
    audit = auditor.load("a.json")
    assert str(audit.findings[0].rule) == "card.colour = rose -> sex = F"
    for arguments in (
        ["audit", "clients.csv", "--config", "a.toml", *common],
        shlex.split(invocation(audit))[1:],
    ):
        assert command(*arguments, "--json", "b.json").status == 0
        assert auditor.load("b.json") == audit


def test_a_related_file_is_not_overwritten(files, command):
    assert "is an input" in command("audit", *files, "--protected", "sex", "--json", "card.jsonl").err


def test_inspect_shows_cardinality_and_unmatched_keys(files, command):
    visits = pd.DataFrame({"who": [1, 1, 2, 9, None], "visit_id": range(5), "paid": [1, 2, 2, 2, 1]})
    found = auditor.inspect(PEOPLE, related={"visits": visits}, link="id=visits.who")
    (link,) = found.links
    assert (link.cardinality, link.rows, link.unmatched) == ("one-to-many", (4, 5), (2, 2))
    assert [column.name for column in found.all_columns if column.key] == [
        "id",
        "visits.who",
        "visits.visit_id",
    ]
    assert "id=card.holder: one-to-one; rows that match nothing: 0 of 800" in command("inspect", *files).out


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        (["001", "002", "007"], {}, "t.who holds text and id holds numbers.*--numeric t.who"),
        ([7, 8, 9], {}, "No value of id is a value of t.who"),
        ([1, 2], {"link": "id=t.whom"}, "no column 't.whom'. Did you mean 't.who'"),
        ([1, 2], {"link": "id=u.who"}, "does not name two tables. The related tables are 't'"),
        ([1, 2], {"link": "id,sex=t.who"}, "as many columns on each side"),
        ([1, 2], {"link": ()}, "No --link leads to 't'"),
        ([1, 2], {"related": "t.csv"}, "takes NAME=TABLE"),
        ([1, 2], {"related": "t=absent.csv"}, "In the related table 't': Cannot read"),
        ([1, 2], {"main_table": "t"}, "--main-table needs a database"),
        ([1, 2], {"label": "t.who"}, "--label takes a column of the main table"),
    ],
)
def test_what_cannot_be_meant_is_refused(keys, options, message):
    given = {"related": {"t": pd.DataFrame({"who": keys})}, "link": "id=t.who", **options}
    with pytest.raises(InputError, match=message):
        auditor.discover(PEOPLE, "sex", **given)


def test_leading_zeros_match_once_the_user_says_so():
    related = {"t": pd.DataFrame({"who": ["001", "003", "007"]})}
    assert fired(PEOPLE, "{has t}", related=related, link="id=t.who", numeric="t.who") == (2, 0)


def test_keys_keep_their_case_and_all_their_digits():
    for ids in (["ab", "AB", "Ab", "aB"], [2**60 + at for at in range(4)]):
        related = {"t": pd.DataFrame({"who": [ids[0], ids[0], ids[2]]})}
        assert fired(PEOPLE.assign(id=ids), "{has t}", related=related, link="id=t.who") == (2, 0)


def test_a_key_that_repeats_in_the_main_table_needs_id():
    table = pd.concat([PEOPLE, PEOPLE])
    given = {"related": {"t": pd.DataFrame({"who": [1, 1, 2]})}, "link": "id=t.who"}
    with pytest.raises(InputError, match=r"id repeats in the main table.*--id id"):
        fired(table, "{has t}", **given)
    assert fired(table, "{count of t} > 1", id="id", **given) == (2, 0)


def test_keys_that_mostly_miss_are_a_doubt():
    related = {"t": pd.DataFrame({"who": [1, 7, 8, 9]})}
    (doubt,) = doubts(PEOPLE, related["t"])
    assert "75% of id and 75% of t.who match nothing" in doubt.text
    assert not doubts(PEOPLE, related["t"], ignore="t.*")


@pytest.mark.parametrize("link", ["id,year=t.who,t.year", ["id=t.who", "t.year=year"]])
def test_a_key_of_two_columns(link):
    table = pd.DataFrame({"id": [1, 1, 2, 2], "year": [1, 2, 1, 2], "sex": list("FMMF")})
    related = {"t": pd.DataFrame({"who": [1, 2, 2, None], "year": [1, 2, 3, 2]})}
    assert fired(table, "{has t}", related=related, link=link) == (2, 0)


def test_two_links_between_the_same_tables_are_two_paths():
    given = {
        "related": {"t": pd.DataFrame({"sender": [1, 3], "receiver": [2, 2]})},
        "link": ["id=t.sender", "id=t.receiver"],
    }
    assert fired(PEOPLE, '{has "t[sender]"}', **given) == (2, 0)
    assert fired(PEOPLE, '{has "t[receiver]"}', **given) == (0, 1)


def test_paths_end_after_three_steps():
    related = {name: pd.DataFrame({"k": [1, 2]}) for name in "abcd"}
    link = ["id=a.k", "a.k=b.k", "b.k=c.k", "c.k=d.k"]
    with pytest.raises(InputError, match="No --link leads to 'd' within 3 steps"):
        auditor.inspect(PEOPLE, related=related, link=link)
    assert fired(PEOPLE, "{has a/b/c}", related=related, link=link, ignore="d.*") == (1, 1)
    with pytest.raises(InputError, match=r"No path is called 'c'. Write a/b/c"):
        fired(PEOPLE, "{has c}", related=related, link=link, ignore="d.*")


def test_a_fan_out_is_refused_without_being_made():
    wide = pd.DataFrame({"k": np.ones(20_000, dtype=int)})
    assert len(wide) ** 3 > keys.MOST_JOINED_ROWS
    with pytest.raises(InputError, match=r"a/b/c fans out to 8,000,000,000,000 joined rows"):
        auditor.inspect(PEOPLE, related=dict.fromkeys("abc", wide), link=["id=a.k", "a.k=b.k", "b.k=c.k"])


def doubts(table, frame, **options):
    found = auditor.inspect(table, related={"t": frame}, link="id=t.who", **options)
    return [notice for notice in found.notices if isinstance(notice, Doubt)]


def test_a_word_among_numbered_keys_is_a_key():
    table = pd.DataFrame({"id": ["X20", "NA", *map(str, range(60))], "sex": list("FM") * 31})
    related = {"t": pd.DataFrame({"who": table.id})}
    assert fired(table, "{has t}", related=related, link="id=t.who") == (31, 30)


@pytest.mark.parametrize(
    ("ours", "theirs", "way_out"),
    [
        (["ab", "cd", "ef", "gh"], ["AB", "cd", "ef"], {"keep_case": True}),
        (["1.1", "1.10", "2", "3"], ["1.1", "2", "3"], {"categorical": ["id", "t.who"]}),
    ],
)
def test_keys_that_may_be_matched_wrongly_are_a_doubt(ours, theirs, way_out):
    table, frame = PEOPLE.assign(id=ours), pd.DataFrame({"who": theirs})
    assert len(doubts(table, frame)) == 1
    assert not doubts(table, frame, **way_out)


def test_free_text_in_related_rows_is_a_doubt():
    frame = pd.DataFrame({"who": [1, 2, 3] * 10, "note": [f"called on day {at}" for at in range(30)]})
    assert [doubt.column for doubt in doubts(PEOPLE, frame)] == ["t.note"]
    assert not doubts(PEOPLE, frame, ignore="t.note")
