"""What cannot be compared never passes in silence."""

import pytest

import auditor


def failing(gate):
    assert not gate.passed
    return [f"{one.text} {one.way_out}".strip() for one in gate.uncompared if one.fails]


def test_a_renamed_column(draw, signed):
    gate = auditor.monitor(draw(1).rename(columns={"job": "role"}), signed).gate
    assert failing(gate)[0].startswith("The signed column job is gone")
    assert "If it is now role" in failing(gate)[0]
    assert (gate.columns_came, gate.columns_went) == (("role",), ("job",))


@pytest.mark.parametrize("column", ["job", "town", "hired"])
def test_a_column_that_is_gone_fails_until_it_is_declared(draw, signed, column):
    now = draw(1).drop(columns=column)
    assert f"--dropped {column}" in failing(auditor.monitor(now, signed).gate)[0]
    assert auditor.monitor(now, signed, dropped=column).gate.passed


def test_declaring_a_renamed_proxy_dropped_does_not_hide_it(draw, signed):
    gate = auditor.monitor(draw(1).rename(columns={"job": "role"}), signed, dropped="job").gate
    assert (gate.worse[0].kind, gate.worse[0].columns) == ("new proxy", ("role",))


@pytest.mark.parametrize("job", [None, 1.5], ids=["empty", "numbers"])
def test_a_signed_proxy_that_holds_something_else(draw, signed, job):
    now = draw(1)
    gate = auditor.monitor(now.assign(job=job and job * now.years), signed).gate
    assert failing(gate)[0].startswith("The signed column job")


def test_the_case_of_names_and_values_does_not_matter(draw, signed):
    now = draw(1)
    gate = auditor.monitor(now.assign(race=now.race.str.upper()).rename(columns=str.title), signed).gate
    assert gate.passed
    assert not (gate.groups or gate.columns_came or gate.columns_went)
    assert {one.kind for one in gate.same} >= {"signed proxy", "impact ratio"}


def test_too_few_rows(draw, signed):
    assert "too few rows to tell" in failing(auditor.monitor(draw(1, 80), signed).gate)[0]


def test_a_group_that_went_or_all_but_went(draw, signed):
    now = draw(1)
    asian = now.index[now.race == "asian"]
    for kept, state in ((0, "went"), (12, "too few")):
        gate = auditor.monitor(now.drop(asian[kept:]), signed).gate
        assert not gate.passed
        assert [(one.group, one.state, one.fails) for one in gate.groups] == [("asian", state, True)]


def test_a_group_of_a_few_rows_may_come_and_go(draw, sign):
    then, now = draw(0), draw(1)
    then.loc[:2, "race"], now.loc[:2, "race"] = "sami", "ainu"
    result = auditor.monitor(now, sign(then))
    assert result.gate.passed
    assert {(one.group, one.state) for one in result.gate.groups} == {("sami", "went"), ("ainu", "came")}
    assert "sami" in str(result)
    assert "sami" not in result.to_html()
    assert "ainu" not in result.to_html()


def test_an_outcome_that_nobody_has_any_more(draw, signed, files, command):
    assert command("monitor", files(draw(1).assign(hired="no")), "--baseline", "signed.json").status in (1, 2)
    done = command("monitor", files(draw(1).assign(hired=None)), "--baseline", "signed.json")
    assert (done.status, "hired is not filled in" in done.out) == (1, True)


def test_a_protected_column_that_is_gone_is_bad_input(draw, signed):
    with pytest.raises(auditor.InputError, match="race"):
        auditor.monitor(draw(1).drop(columns="race"), signed)


def test_a_run_that_is_cut_short_does_not_pass(draw, files, command):
    done = command(
        "monitor", files(draw(1)), "--baseline", "signed.json", "--timeout", 0, "--json", "now.json"
    )
    assert (done.status, auditor.load("now.json").gate.passed) == (3, False)


def test_check_fails_on_a_renamed_column_but_not_on_following_the_advice(draw, signed, files, command):
    check = ("check", "now.csv", "--audit", "signed.json", "--fail-on-proxy")
    advised = list(signed.remedy.drop)
    files(draw(1).rename(columns={name: f"new_{name}" for name in advised}))
    done = command(*check)
    assert (done.status, "clears nothing" in done.out) == (1, True)
    assert command(*check, *(word for name in advised for word in ("--dropped", name))).status == 0
    files(draw(1).drop(columns=advised))
    assert command(*check).status == 0


def test_a_related_table_that_was_cut_short_fails(draw, sign, tmp_path):
    people = draw(0, 800).reset_index()
    people[["index", "sex", "hired"]].to_csv(tmp_path / "people.csv", index=False)
    people[["index", "job"]].to_csv(tmp_path / "jobs.csv", index=False)
    tables = {"related": {"jobs": tmp_path / "jobs.csv"}, "link": "index=jobs.index", "engine": "complete"}
    signed = sign(tmp_path / "people.csv", ["sex"], **tables)
    assert auditor.check(tmp_path / "people.csv", audit=signed).findings[0].tp == signed.findings[0].tp
    people[["index", "job"]][:40].to_csv(tmp_path / "jobs.csv", index=False)
    gate = auditor.monitor(tmp_path / "people.csv", signed).gate
    assert not gate.passed
    assert "have a row in jobs" in gate.uncompared[0].text
    assert auditor.monitor(tmp_path / "people.csv", signed, dropped="jobs.*").gate.passed


def test_a_label_that_a_group_no_longer_has_fails(draw, signed):
    now = draw(1)
    gate = auditor.monitor(now.assign(hired=now.hired.mask(now.race == "black")), signed).gate
    assert (gate.worse[0].kind, gate.worse[0].group, gate.worse[0].after) == ("missing", "black", 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table[table.sex == "M"], "sex"),
        (lambda table: table[table.age < 30], "age"),
        (lambda table: table.assign(sex=None), "No row has sex any more"),
        (lambda table: table.assign(hired="no"), "no reference group has a favourable outcome"),
    ],
    ids=["one group", "one band", "no group", "nobody is approved"],
)
def test_a_table_that_leaves_nothing_to_compare_fails(draw, files, command, change, cause):
    arguments = ["monitor", files(change(draw(1))), "--baseline", "signed.json", "--html", "now.html"]
    result = command(*arguments, "--json", "now.json")
    assert result.status == 1
    verdict = result.out.splitlines()[1]
    assert verdict.startswith("The gate failed") and cause in verdict
    assert auditor.load("now.json").gate.failed


def test_a_label_in_numbers_by_which_nobody_is_approved(draw, sign):
    table = draw(0).assign(hired=lambda rows: (rows.hired == "yes") * 1)
    gate = auditor.monitor(table.assign(hired=0), sign(table, ["sex"])).gate
    assert "no reference group has a favourable outcome" in failing(gate)[0]


def test_a_score_that_is_the_same_for_everyone_and_approves_nobody(draw, sign):
    table = draw(0).assign(score=lambda rows: rows.years * 1.5)
    signed = sign(table, ["sex"], prediction="score", positive="score=high")
    gate = auditor.monitor(table.assign(score=0), signed).gate
    assert "no reference group has a favourable outcome" in failing(gate)[0]


@pytest.mark.parametrize(("before", "people", "passes"), [(0, 2, False), (3, 2, True), (3, 9, False)])
def test_a_new_small_group_passes_only_as_one_of_the_rare_values_that_come_and_go(
    draw, sign, before, people, passes
):
    then, now = draw(0), draw(1)
    then.loc[: before - 1, "sex"], now.loc[: people - 1, "sex"] = "U", "X"
    gate = auditor.monitor(now, sign(then)).gate
    assert gate.passed == passes
    assert passes or gate.uncompared[0].text.startswith("A group of sex is new, and too small to check.")
