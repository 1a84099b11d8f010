"""The signed audit supplies every setting."""

import numpy as np
import pandas as pd
import pytest

import auditor


def groups(audit):
    return [(group.protected, group.group) for group in audit.groups]


def test_quartiles_are_cut_where_they_were_signed(draw, signed):
    now = draw(1)
    result = auditor.monitor(now[now.age > 25], signed)
    assert groups(result) == groups(signed)
    assert not result.gate.groups


@pytest.mark.parametrize(
    "born",
    [
        lambda age: pd.Timestamp("2020-01-01") - pd.to_timedelta((age * 365).round(), "D"),
        lambda age: -age * 1e-7,
    ],
    ids=["dates", "small numbers"],
)
def test_so_are_those_of_other_ordered_columns(draw, sign, born):
    then, now = (own.assign(age=born(own.age)) for own in (draw(0), draw(1)))
    signed = sign(then, ["age"], ignore=["sex", "race"])
    result = auditor.monitor(now, signed)
    assert groups(result) == groups(signed)
    assert result.gate.passed


def test_roles_and_thresholds(draw, sign):
    options = {"pool": "race=black,asian", "bands": "age=58", "intersect": True, "min_recall": 0.2}
    options |= {"positive": "no", "ignore": "town", "reference": "race=white", "missing": "shift=day"}
    signed = sign(draw(0), ["race", "age"], **options)
    result = auditor.monitor(draw(1), signed)
    assert result.gate.passed
    assert groups(result) == groups(signed)
    assert [own.role for own in result.columns] == [own.role for own in signed.columns]
    assert {own.positive for own in result.outcomes} == {"no"}
    for name in options.keys() - {"positive"}:
        assert result.settings[name] == signed.settings[name]


@pytest.mark.parametrize(
    "option",
    [{"protected": "sex"}, {"weight": "years"}, {"min_recall": 0.5}, {"max_columns": 1}, {"plain": True}],
    ids=lambda option: next(iter(option)),
)
def test_what_is_compared_cannot_be_redefined(draw, signed, option):
    with pytest.raises(auditor.InputError, match="--" + next(iter(option)).replace("_", "-")):
        auditor.monitor(draw(1), signed, **option)


def test_ignoring_a_new_column_adds_to_the_signed_ones(draw, sign):
    then, now = (own.assign(title=own.sex) for own in (draw(0), draw(1)))
    result = auditor.monitor(now.assign(copy=now.race), sign(then, ignore="title"), ignore="copy")
    assert result.gate.passed
    assert "New, and not audited: copy." in [one.text for one in result.gate.uncompared]


def test_repeated_people_are_no_more_evidence(draw, sign):
    def table(seed):
        people = draw(seed, 700).assign(person=range(700))
        return people.loc[people.index.repeat(20)]

    signed = sign(table(0), ["sex", "race"], id="person")
    gates = [auditor.monitor(table(seed), signed).gate for seed in (1, 2, 3)]
    assert all(gate.passed for gate in gates)
    once = auditor.monitor(draw(1, 700), sign(draw(0, 700), ["sex", "race"])).gate
    margins = [
        {one.group: one.margin for one in own.same if one.kind == "impact ratio"} for own in (gates[0], once)
    ]
    assert margins[0] == pytest.approx(margins[1], rel=0.01)


def test_harm_among_the_heavy_rows_counts_by_their_weight(draw, sign):
    then, now = (own.assign(w=np.where(own.town == "north", 20, 1)) for own in (draw(0), draw(1)))
    signed = sign(then, weight="w")
    assert auditor.monitor(now, signed).gate.passed
    now.loc[(now.town == "north") & (now.race == "black"), "hired"] = "no"
    worst = auditor.monitor(now, signed).gate.worse[0]
    assert (worst.kind, worst.group, worst.after < 0.1) == ("impact ratio", "black", True)


def test_scores_are_cut_as_they_were(draw, sign):
    then, now = (
        own.assign(score=np.random.default_rng(len(own)).random(len(own))) for own in (draw(0), draw(1, 3001))
    )
    signed = sign(then, prediction="score", positive=["hired=yes", "score=low"], approval_rate=0.3)
    assert auditor.monitor(now, signed).gate.passed
    worst = auditor.monitor(now.assign(score=now.score + 0.2 * (now.sex == "F")), signed).gate.worse[0]
    assert (worst.kind, worst.columns, worst.group) == ("impact ratio", ("score",), "F")


def test_cells_that_settled_how_the_signed_file_was_read_need_not_recur(draw, files, command):
    def table(seed, day, rate, code):
        rows = draw(seed)[["job", "sex"]]
        first = rows.index % 2 == 0
        cells = {"seen": (f"{day}/02/2024", "03/04/2024"), "rate": (rate, "2,500"), "zip": (code, "10001")}
        return rows.assign(**{name: np.where(first, *own) for name, own in cells.items()})

    then = files(table(0, 13, "1,25", "02134"), "then.csv", sep=";")
    command("audit", then, "--protected", "sex", "--no-leakage", "--json", "signed.json")
    now = files(table(1, 12, "1,250", "94110"), sep=";")
    assert command("monitor", now, "--baseline", "signed.json", "--json", "now.json").status == 0
    audits = [auditor.load(name) for name in ("signed.json", "now.json")]
    before, after = (
        [(own.reading.kind, own.reading.read_as.split(", keep")[0]) for own in audit.columns]
        for audit in audits
    )
    assert before == after


def test_rules_inside_cells_are_counted_again(draw, sign):
    def table(seed, share):
        rng, rows = np.random.default_rng(seed + 50), draw(seed, 1500)[["sex", "hired"]]
        title = np.where((rows.sex == "F") & (rng.random(1500) < share), "Mrs", "Dr")
        return rows.assign(name=[f"{own} {seed}n{at}" for at, own in enumerate(title)])

    signed = sign(table(0, 0.3), ["sex"])
    same = auditor.monitor(table(1, 0.3), signed).gate
    assert same.passed
    assert [one.columns for one in same.same if one.kind == "signed proxy"] == [("name",)]
    worse = auditor.monitor(table(1, 0.6), signed).gate.worse
    assert ("signed proxy", ("name",), "F") in [(one.kind, one.columns, one.group) for one in worse]


def test_related_tables_are_taken_from_beside_the_table(bank, tmp_path, command):
    card = bank["related"]["card"]
    women = (bank["table"].sex == "F").to_numpy()
    for folder, cards in (("then", card), ("now", card.assign(colour=np.where(women, "rose", "grey")))):
        (tmp_path / folder).mkdir()
        bank["table"].to_csv(tmp_path / folder / "clients.csv", index=False)
        cards.to_csv(tmp_path / folder / "card.csv", index=False)
    options = {"link": "id=card.holder", "leakage": False, "engine": "complete"}
    signed = auditor.audit(
        tmp_path / "then/clients.csv", "sex", related={"card": tmp_path / "then/card.csv"}, **options
    )

    again = auditor.monitor(tmp_path / "then/clients.csv", signed).gate
    assert again.passed
    assert "This is the very data that was signed." in [one.text for one in again.uncompared]
    worse = auditor.monitor(tmp_path / "now/clients.csv", signed).gate.worse
    assert ("signed proxy", ("card.colour",), "F") in [(one.kind, one.columns, one.group) for one in worse]

    with pytest.raises(auditor.InputError, match="--related card=TABLE"):
        auditor.monitor(bank["table"], signed)
    lost = auditor.monitor(
        bank["table"], signed, related={"card": card.rename(columns={"colour": "tint"})}
    ).gate
    assert [one.columns for one in lost.uncompared if one.fails] == [("card.colour",)]


def test_a_baseline_cannot_make_code_run(draw, signed):
    with_code = signed.model_copy(update={"settings": {**signed.settings, "background": "rules.pl"}})
    with pytest.raises(auditor.InputError, match="--background"):
        auditor.monitor(draw(1), with_code)
