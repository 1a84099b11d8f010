"""What the outputs claim, and what they must not. Each test reads all three that show the answers."""

import html
import re

import pytest

from auditor.record.finding import Findings
from auditor.report.html import notebook_html, to_html

RULE = "job = nurse -> sex = Male"


@pytest.fixture(params=["terminal", "notebook", "page"])
def read(request, make):
    def text(audit):
        if request.param == "terminal":
            return " ".join(make.printed(audit).split())
        page = notebook_html(audit) if request.param == "notebook" else to_html(audit).partition("<body>")[2]
        return " ".join(html.unescape(re.sub("<script>.*</script>|<[^>]+>", " ", page, flags=re.S)).split())

    return text


def test_the_answers_carry_the_real_counts(make, read):
    said = read(
        make.record(make.finding(RULE), remedy=make.remedy("job"), leakage=[make.leak("Male", 0.94, 0.61)])
    )
    assert "The column job reveals sex." in said
    assert re.search("job is nurse:? 50% of them, 2.5% of others", said)
    assert "Drop job: the smallest set" in said
    assert "After the drop, a model tells groups apart with an AUC of up to 0.61 for sex (now 0.94)" in said


def test_a_rule_for_one_of_two_groups_is_turned_round_for_the_other(make, read):
    said = read(make.record(make.finding(RULE)))
    assert re.search("job is nurse:? 2.5% of them, 50% of others", said)
    assert "no rule" not in said.lower().partition("what to do next")[0]
    assert "confirmed for sex = Female" not in said


def test_how_strongly_ranks_columns_by_how_well_each_alone_tells_the_group(make, read):
    found = make.finding(RULE), make.finding("town = Ayr -> sex = Male", (600, 0, 0, 400))
    assert re.search("How strongly. sex: +town 1.00 and job 0.74", read(make.record(*found)))
    leak = make.leak("Male", 0.9, column="hours")
    assert re.search("How strongly. sex: +hours 0.", read(make.record(*found, leakage=[leak])))


@pytest.mark.parametrize(
    ("auc", "ratio", "is_a_step"), [(0.795, 0.7, True), (0.7, 0.7, False), (0.795, 0.5, False)]
)
def test_a_drop_is_a_step_only_if_it_is_cheap_and_harms_nobody(make, read, auc, ratio, is_a_step):
    change = {"protected": "sex", "group": "Female", "reference": "Male", "rows": 400}
    change |= {when: {"value": x, "interval": (x, x)} for when, x in (("before", 0.6), ("after", ratio))}
    cost = {
        "column": "hired",
        "auc_before": 0.8,
        "auc_after": auc,
        "accuracy_before": 0.8,
        "accuracy_after": 0.8,
    }
    said = read(
        make.record(make.finding(RULE), remedy=make.remedy("job", label_cost=cost | {"impact": [change]}))
    )
    assert ("Drop or justify" in said) == is_a_step
    assert bool(re.search("Review +job, which reveals sex = Male", said)) != is_a_step


def test_no_finding_names_the_space_and_clears_nothing(make, read):
    said = read(make.record())
    assert "No rule in the searched space is confirmed for sex, which does not clear the table." in said
    assert make.space in said
    assert not re.search(r"\b(fair|clean|compliant|safe)\b", said, re.I)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {
                "search": {"finished": 3, "finished_description": "all single columns"},
                "problems": ["Out of time."],
            },
            ["finished 3 of 6 sets of columns: all single columns", "Out of time."],
        ),
        (
            {"search": {"finished": 0}, "settings": {"engine": "clingo"}},
            ["from samples of the rows (by clingo)"],
        ),
    ],
)
def test_only_a_complete_search_denies_that_a_rule_exists(make, read, fields, expected):
    said = read(make.record(complete=False, **fields))
    assert "one may exist" in said
    assert all(part in said for part in expected)
    assert "No rule in the searched space" not in said
    assert "Every rule in this space" not in said


def test_a_search_that_never_started_claims_nothing(make, read):
    audit = make.record(complete=False, groups=(), problems=["Out of time."]).model_copy(
        update={"search": None}
    )
    said = read(audit)
    assert all(
        x in said for x in ("stopped before any rule was counted", "No group was audited", "cannot say")
    )
    assert "large enough" not in said


def test_training_on_text_alone_says_that_nothing_was_searched(make, read):
    bare = {"columns": make.record().columns[-1:], "search": None, "complete": False, "findings": Findings()}
    said = read(make.record(training=make.everything().training, command="train").model_copy(update=bare))
    assert "No column could be searched." in said
    assert "stopped before" not in said


def test_high_leakage_without_a_finding_is_stated(make, read):
    groups = [make.group(name, 300) for name in ("Male", "Female", "Other")]
    leakage = [make.leak("Male", 0.95), make.leak("Female", 0.9)]
    said = read(make.record(make.finding(RULE), groups=groups, leakage=leakage))
    assert "No single rule; the columns reveal it together." in said
    alone = read(make.record(leakage=[make.leak("Female", 0.9)]))
    assert "the columns reveal sex = Female (AUC up to 0.90), although no rule is confirmed." in alone
    assert "although no rule" not in read(make.record(leakage=[make.leak("Female", 0.6)]))


def test_what_could_not_be_audited_is_named(make, read):
    audit = make.record(
        groups=[make.group("Male", 988), make.group("Other", 12, testable=False)],
        columns=[
            make.column("job"),
            make.column("id", "set aside", set_aside="an identifier"),
            make.column("sex", "protected"),
        ],
        left_out={"sex": 17},
    )
    said = read(audit)
    assert all(x in said for x in ("id (an identifier)", "sex = Other (12 rows)", "17 rows without sex"))
    assert "is confirmed for sex = Male." in said


def test_groups_that_are_all_too_small_prove_nothing(make, read):
    said = read(make.record(groups=[make.group("Male", 12, testable=False)]))
    assert "cannot tell" in said
    assert "No rule in the searched space" not in said


def test_the_papers_thresholds_confirm_nothing(make, read):
    said = read(make.record(make.finding(RULE), settings={"paper": True}, remedy=make.remedy("job")))
    assert "chance was not tested" in said
    assert "confirm" not in said


def test_weights_and_the_recount_are_stated(make, read):
    said = read(make.record(make.finding(RULE), settings={"weight": "w"}, verified=True))
    assert "Counts are sums of the weights in w" in said
    assert "SWI-Prolog recounted" in said


def test_the_limits_of_a_drop_are_stated(make, read):
    findings = make.finding(RULE), make.finding("town = Ayr -> sex = Female")
    limits = {"takes_most": True, "unavoidable": [1], "remaining": 1, "optimal": False}
    said = read(
        make.record(*findings, remedy=make.remedy("job", "hours", alternatives=[("job", "age")], **limits))
    )
    assert "most of the table (2 of 3 candidates)" in said
    assert "#2 (town for sex = Female)" in said
    assert "perhaps not the smallest" in said
    assert "age in place of hours" in said
    assert "still has 1 confirmed finding" in said


def test_value_sets_and_training_keep_their_caveats(make, read):
    said = read(make.everything())
    assert "lie outside that claim" in said
    assert all(x in said for x in ("constructed stress test", "The oracle chose", "IRM won.", "leans on it"))


def test_a_value_set_gives_its_held_out_counts(make):
    assert "held out 71 of 81" in " ".join(make.printed(make.everything(), 110).split())
    assert "held out: 71 of 81" in to_html(make.everything())


def test_a_giveaway_does_not_explain_a_leak(make, read):
    slim = make.finding(RULE, (20, 0, 580, 400), "giveaway")
    said = read(make.record(slim, leakage=[make.leak("Male", 0.9)]))
    assert "the sex of a few people, and all columns together reveal sex = Male." in said


def test_one_column_that_reveals_a_group_is_not_several(make, read):
    card = make.everything().scorecards[0]
    said = read(make.record(leakage=[make.leak("Male", 0.9)], scorecards=[card]))
    assert re.search(r"Review +job, which reveals sex = Male\.", said)


def test_a_group_without_a_rule_says_so_once(make, read):
    groups = [make.group(name, 300) for name in ("Male", "Female", "Other")]
    said = read(make.record(make.finding(RULE), groups=groups)).partition("What to do next")[0]
    assert said.lower().count("no rule found") == 2
    assert "not measured" not in said


def test_a_cut_of_a_share_reads_as_people_say_it(make, read):
    share = "{share of order where order.kind = rent}"
    found = [make.finding(f"{share} < 1 -> sex = Male"), make.finding(f"{share} > 0.5 -> sex = Female")]
    said = read(make.record(*found))
    assert "not all linked order rows have kind = rent" in said
    assert "over 50% of linked order rows have kind = rent" in said


def test_masked_counts_do_not_decide_which_values_are_named(make, read):
    bins = [("a", 4, 40), ("b", 40, 10), ("c", 3, 20), ("d", 400, 10), ("e", 153, 320)]
    bins = [{"label": x, "members": m, "others": o, "fires": x != "e"} for x, m, o in bins]
    spread = [{"column": "job", "bins": bins}]
    found = make.finding("job in {a, b, c, d} -> sex = Male", (447, 80, 153, 320), distributions=spread)
    assert "job is d, b or 2 more" in read(make.record(found))


@pytest.mark.parametrize(
    ("gate", "step"),
    [
        ({"fail_on_proxy": True}, "Save this audit"),
        ({"fail_on_proxy": True, "proxies": 1}, "Record your decisions"),
        ({"uncompared": [{"text": "No ratio can be had.", "fails": True}]}, "Mend what fails the gate"),
        ({"finished": False}, "Run it again"),
    ],
)
def test_only_a_model_that_passes_its_gate_is_to_be_saved(make, read, gate, step):
    said = read(make.record(make.finding(RULE), command="model", model=make.model_audit(), gate=gate))
    assert step in said
    assert ("Save this audit" in said) == (step == "Save this audit")


def test_a_gate_gives_each_cause_once_and_whole(make, read):
    gone = {"text": "The column No. of rooms is gone.", "fails": True, "way_out": "Pass --dropped."}
    other = {"text": "The model reads sex.", "fails": True}
    said = read(make.record(command="monitor", gate={"uncompared": [gone, other]})).partition("Sign-off I")[0]
    assert "The gate failed. The column No. of rooms is gone. It fails for 1 more reason." in said
    assert [said.count(text) for text in (gone["text"], gone["way_out"], other["text"])] == [1, 1, 1]


def test_the_drop_and_the_training_are_told_once(make, read):
    said = read(make.everything())
    assert [said.count(x) for x in ("The drop is costly", "IRM won.", "Every rule in this space")] == [1] * 3


def test_a_model_that_was_saved_by_an_audit_is_called_so(make, read):
    from auditor.model.refit import Refitted, RefittedRegressor

    for kind in (Refitted, RefittedRegressor):
        model = make.model_audit().model_copy(update={"kind": "estimator", "name": kind.__name__})
        said = read(make.record(make.finding(RULE), model=model))
        assert "Your estimator (an alternative that an audit saved)" in said
