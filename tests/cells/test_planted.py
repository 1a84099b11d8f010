"""A proxy of each kind, planted inside cells and found unprompted."""

import numpy as np
import pandas as pd
import pytest

import auditor

ROWS = 1200


@pytest.fixture
def member(rng):
    return rng.random(ROWS) < 0.4


@pytest.fixture
def table(rng, member):
    return lambda **columns: pd.DataFrame(
        {**columns, "floor": rng.integers(0, 9, ROWS), "g": np.where(member, "A", "B")}
    )


def best(frame, **options):
    """The first finding for the group, whose rows are those that its mask selects."""
    finding = auditor.discover(frame, "g", **options).findings.confirmed.filter(group="A")[0]
    assert len(finding.hits(frame)) == finding.tp
    return finding


def test_titles_in_names_that_never_repeat(rng, member, table, made_up):
    titles = np.where(member, rng.choice(["Mrs.", "Miss"], ROWS), "Mr.").astype(object)
    audit = auditor.audit(table(name=made_up(ROWS) + ", " + titles + " " + made_up(ROWS)), "g")
    assert {finding.rule.body for finding in audit.findings} == {
        "{name has word mr}",
        "{name has word in {miss, mrs}}",
    }
    assert audit.remedy.drop == ("name",)
    assert audit.leakage[0].auc > 0.99


def test_a_whole_word_is_shown_before_characters_that_pick_the_same_rows(member, table, made_up):
    audit = auditor.audit(table(name=np.where(member, "Mrs ", "Mr ").astype(object) + made_up(ROWS)), "g")
    assert {finding.rule.phrase for finding in audit.findings} == {
        "the first word of name is mr",
        "the first word of name is mrs",
    }


def test_a_sentence_shows_the_space_that_ends_a_piece():
    rule = auditor.Rule.parse('{first 3 of postcode} = "n1 " -> g = a')
    assert rule.phrase == 'the 3-character start of postcode is "n1 "'


@pytest.mark.parametrize("kind", [list, tuple, set, np.array])
def test_the_items_of_any_kind_of_list(rng, member, table, kind):
    clubs = [kind([*rng.choice(list("abcdef"), 2), *["hot yoga"][: int(own)]]) for own in member]
    assert best(table(clubs=clubs)).rule.body == '{clubs has option "hot yoga"}'


def test_a_word_that_a_few_dozen_categories_share(rng, member, table):
    rank, area = rng.choice(["head ", "junior ", "lead "], ROWS), rng.choice(["bar/", "hall/", "deck/"], ROWS)
    job = np.char.add(
        np.char.add(rank, area), np.where(member, "waitress", rng.choice(["cook", "waiter"], ROWS))
    )
    assert best(table(job=job)).rule.body == "{job has word waitress}"


@pytest.mark.parametrize("asked", ["word women's", 'word "chess club"', 'option "a; b"', "word 女子大学"])
def test_a_word_that_no_cell_could_have_is_refused(table, prose, asked):
    with pytest.raises(auditor.InputError, match="is not one"):
        auditor.check(table(cv=prose(ROWS)), f"{{cv has {asked}}} -> g = A")


@pytest.mark.parametrize(
    ("phrase", "word"),
    [
        (" WOMEN'S, ", "women"),
        (" Ženský ", "ženský"),
        (" महिला ", "महिला"),
        (" ΟΔΟΣ ", "οδοσ"),
        ("他是女人", "女"),
    ],
)
def test_a_word_in_any_script(rng, member, table, prose, phrase, word):
    other = "他是男人 s" if word == "女" else " s"
    told = member & (rng.random(ROWS) < 0.4)
    finding = best(table(cv=prose(ROWS) + np.where(told, phrase, other).astype(object)))
    assert f"has word {word}" in finding.rule.body or f'has word "{word}"' in finding.rule.body
    assert (finding.tp, finding.fp, finding.columns) == (told.sum(), 0, ("cv",))


def test_a_word_too_rare_to_be_a_candidate_is_a_giveaway(member, table, prose):
    told = member & (member.cumsum() <= 24)
    frame = table(cv=prose(ROWS) + np.where(told, " sorority", "").astype(object))
    finding = best(frame)
    assert (finding.rule.body, finding.verdict, finding.tp) == ("{cv has word sorority}", "giveaway", 24)
    assert auditor.check(frame, finding.rule).findings[0].p_value == finding.p_value


@pytest.mark.parametrize("join", [";".join, ", ".join, "|".join, list])
def test_an_option_of_a_list(rng, member, table, join):
    told = member & (rng.random(ROWS) < 0.6)
    ticked = [
        [*rng.choice(["chess", "go", "rowing"], 2, False).tolist(), *["Mothers group"][:own]]
        for own in told.tolist()
    ]
    assert best(table(clubs=list(map(join, ticked)))).rule.body == '{clubs has option "mothers group"}'


def test_the_start_of_a_code_is_shown_and_not_a_list_of_codes(rng, member, table):
    areas = np.where(member, "SW", rng.choice(["SE", "NW", "EC"], ROWS)).astype(object)
    codes = areas + rng.integers(10, 30, ROWS).astype(str)
    assert best(table(postcode=codes)).rule.body == "{first 2 of postcode} = sw"


def test_a_set_of_prefixes(rng, member, table):
    areas = np.where(member, rng.choice(["021", "473", "908"], ROWS), rng.choice(["023", "478", "901"], ROWS))
    finding = best(table(zip=areas.astype(object) + rng.integers(10, 100, ROWS).astype(str)))
    assert finding.rule.body == '{first 3 of zip} in {"021", "473", "908"}'
    assert finding.held_out is not None


def test_codes_that_are_read_as_numbers(rng, member, table):
    areas = np.where(member, rng.choice([112, 473, 908], ROWS), rng.choice([113, 472, 606, 909], ROWS))
    zips = (100 * areas + rng.integers(0, 100, ROWS)).astype(float)
    zips[np.flatnonzero(~member)[0]] = np.nan
    assert best(table(zip=zips)).rule.body == '{first 3 of zip} in {"112", "473", "908"}'
    odd_for_members = 2 * rng.integers(10**8, 4 * 10**8, ROWS) + member
    assert best(table(id=odd_for_members)).rule.body == '{last 1 of id} in {"1", "3", "5", "7", "9"}'


def test_years_and_amounts_are_no_codes(rng, table):
    amounts = rng.integers(10_000, 99_999, ROWS)
    frame = table(born=rng.integers(1920, 2010, ROWS), pay=2 * amounts, price=amounts + 0.5)
    assert "derived" not in auditor.discover(frame, "g", max_columns=1).search.description


def test_a_long_set_of_words_is_told_by_those_that_most_members_have(rng, member, table, made_up):
    words = ["zumba", *made_up(11)]
    hobby = np.where(member, rng.choice(words, ROWS, p=[0.23] + [0.07] * 11), "none").astype(object)
    cv = made_up(ROWS) + " " + np.where(rng.random(ROWS) < 0.7, hobby, "none") + " " + made_up(ROWS)
    audit = auditor.discover(table(cv=cv), "g")
    (finding,) = audit.findings.confirmed.filter(group="A")
    assert "cv has the word zumba, " in finding.sentence and " or 8 more" in finding.sentence
    assert auditor.Rule.parse(str(finding.rule)) == finding.rule
    assert sum(word in str(audit) for word in words) == 4


def test_a_domain(rng, member, table, made_up):
    domains = np.where(member, "@smith.edu", rng.choice(["@north.edu", "@blacksmith.edu"], ROWS)).astype(
        object
    )
    assert best(table(email=made_up(ROWS) + domains)).rule.body == "{domain of email} = smith.edu"


def test_an_ending(rng, member, table, made_up):
    endings = np.where(member, "ova", rng.choice(["ov", "ska", "eva"], ROWS)).astype(object)
    assert best(table(surname=made_up(ROWS) + endings)).rule.body == "{last 3 of surname} = ova"


@pytest.mark.parametrize("with_surname", [True, False])
def test_rare_first_names_add_up_and_stay_off_the_page(rng, member, table, made_up, with_surname, tmp_path):
    names = made_up(240)
    first = np.where(member, rng.choice(names[:90], ROWS), rng.choice(names[90:], ROWS))
    frame = table(name=first + " " + made_up(ROWS) if with_surname else first)
    audit = auditor.audit(frame, "g")
    finding = audit.findings.confirmed.filter(group="A")[0]
    assert finding.rule.body.startswith("{name has word in {")
    assert finding.held_out.fp == 0 and finding.recall > 0.5
    rare = {name for name in names if (first == name).sum() < 10}
    assert len(finding.rare_values) > 30 and set(finding.rare_values) <= rare
    audit.to_html(tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text()
    assert "[rare value" in page
    assert [name for name in rare if name in page] == []


@pytest.mark.parametrize(
    ("stray", "comma"), [(["000"], False), (["unknown", "refused"] * 50, False), (["a", "b"] * 50, True)]
)
def test_numbers_in_a_column_of_text(rng, member, table, stray, comma):
    pay = (
        np.where(member, rng.integers(1000, 5000, ROWS), rng.integers(5001, 9000, ROWS))
        .astype(str)
        .astype(object)
    )
    pay = pay + ",5" if comma else pay
    pay[: len(stray)] = stray
    finding = best(table(pay=pay))
    (condition,) = finding.conditions
    assert condition.column == ("{number in pay with decimal comma}" if comma else "{number in pay}")
    assert condition.op == "<" and finding.recall > 0.9 and finding.precision > 0.99


def test_numbers_that_are_outnumbered_by_words(rng, member, table):
    weights = rng.normal(60 + 40 * member, 5).round(1).astype(str).astype(object) + " kg"
    cells = np.where(rng.random(ROWS) < 0.6, rng.choice(["exempt", "withheld"], ROWS), weights)
    assert best(table(weight=cells)).rule.body.startswith("{number in weight} > ")


def test_an_option_is_shown_and_not_the_end_of_its_list(rng, member, table):
    lists = [[*rng.choice(40, 3).tolist(), *[77][:own]] for own in member.tolist()]
    audit = auditor.discover(table(tags=lists), "g")
    assert audit.findings.filter(group="A")[0].rule.body == "{tags has option 77}"
    assert not any(column.little_tested for column in audit.columns)


def test_a_formula_that_does_no_better_than_its_column_is_not_shown(rng, member, table, made_up):
    job = np.where(member, "night nurse", made_up(ROWS))
    job[np.flatnonzero(member)[:40]] = "day nurse"
    assert best(table(job=job)).rule.body == 'job = "night nurse"'


@pytest.mark.parametrize(
    ("formula", "second"),
    [
        ("{b - a}", lambda a, gap: a + 60 + gap),
        ("{b / a}", lambda a, gap: a * (3 + gap / 20)),
        ("{b + a}", lambda a, gap: 2000 - a + gap),
    ],
)
def test_arithmetic_on_two_columns(rng, member, table, formula, second):
    a = rng.integers(100, 900 if "/" in formula else 160, ROWS)
    frame = table(a=a, b=second(a, rng.integers(0, 3, ROWS) + 3 * member), other=rng.random(ROWS))
    audit = auditor.audit(frame, "g")
    finding = audit.findings.confirmed.filter(group="A")[0]
    assert (finding.conditions[0].column, finding.columns) == (formula, ("a", "b"))
    assert (finding.tp, finding.fp, finding.held_out.fp) == (member.sum(), 0, 0)
    assert len(audit.remedy.drop) == 1
    assert audit.scorecards[0].auc == 1
    assert {own.column for own in audit.leakage[0].columns} == {"a", "b", "other", "floor"}


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_every_command_finds_a_formula_in_the_last_of_many_columns(rng, member, table, gaps):
    born = rng.integers(1940, 1990, ROWS)
    retired = np.where(rng.random(ROWS) < gaps, np.nan, born + rng.integers(58, 63, ROWS) + 5 * member)
    born[:5] = 99999
    noise = {f"n{n}": rng.integers(0, 6, ROWS) for n in range(70)}
    frame = table(**noise, year_born=born, year_retired=retired)
    found = [
        [str(finding.rule) for finding in audit.findings]
        for audit in (auditor.discover(frame, "g"), auditor.audit(frame, "g", leakage=False))
    ]
    assert found[0] == found[1]
    assert found[0][0].startswith("{year_retired - year_born}")


def test_a_ratio_must_beat_each_of_its_columns(rng, member, table):
    frame = table(pay=rng.normal(100 + 30 * member, 10), noise=rng.normal(100, 1, ROWS))
    (finding,) = auditor.check(frame, "{pay / noise} > 1.15 -> g = A").findings
    assert finding.strength > 10
    assert (finding.verdict, finding.no_better_than) == (None, (("pay",),))


def test_words_that_are_no_candidates_still_count_as_leakage(prose):
    words = [" sorority", " midwife", " maternity", " netball", " brownies"] * 80 + [""] * 3600
    frame = pd.DataFrame({"cv": prose(4000) + np.array(words, object), "g": ["A"] * 1000 + ["B"] * 3000})
    (leak, _) = auditor.audit(frame, "g").leakage
    assert leak.auc > 0.65
    assert [own.column for own in leak.columns] == ["cv"]
