"""Audits made by hand, so that each test can set exactly the state that it is about."""

import io
from types import SimpleNamespace

import pytest
from rich.console import Console

from auditor.evidence.counts import Counts
from auditor.language.condition import Condition
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.record.audit import AuditRecord, EngineRun, GroupRecord
from auditor.record.finding import Finding
from auditor.record.model import ModelAudit
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak, Remedy
from auditor.record.training import METHOD_NAMES, Training
from auditor.report.terminal import summary
from auditor.settings import Settings
from auditor.table.table import ColumnInfo, Doubt, Notice

SPACE = "all rules on up to 2 of 3 columns"


def finding(rule, counts=(300, 10, 300, 390), verdict="proxy", **fields):
    rule = Rule.parse(rule) if isinstance(rule, str) else rule
    fields = {"found_by": ("complete",), "p_value": 1e-9, **fields}
    return Finding.of(rule, Counts(*counts), verdict=verdict, **fields)


def group(name, rows, protected="sex", **fields):
    return GroupRecord(
        protected=protected, group=name, rows=rows, share=rows / 1000, **{"testable": True, **fields}
    )


def column(name, role="candidate", **fields):
    return {"role": role, "reading": ColumnInfo(name, "text", 5, 0, "text", **fields)}


def leak(name, auc, after=None, protected="sex", column="job"):
    columns = [{"column": column, "auc": auc, "share": 1}]
    interval = (auc - 0.02, auc + 0.02)
    return Leak(
        protected=protected,
        group=name,
        auc=auc,
        interval=interval,
        auc_after=after,
        rows=1000,
        columns=columns,
    )


def remedy(*drop, **fields):
    usual = {
        "optimal": True,
        "alternatives": (),
        "more_alternatives": False,
        "unavoidable": (),
        "remaining": 0,
    }
    return Remedy(drop=drop, cost=len(drop), **{**usual, "takes_most": False, "order": (), **fields})


def record(*findings, settings=None, search=None, **fields):
    space = {"description": SPACE, "rules": 900, "column_sets": 6, "finished": 6, "value_sets": False}
    usual = {
        "command": "audit",
        "rows": 1000,
        "complete": True,
        "source": {"name": "people.csv", "sha256": "ab" * 32},
        "settings": Settings.build({"protected": "sex", **(settings or {})}).stored(),
        "groups": (group("Male", 600), group("Female", 400)),
        "left_out": {"sex": 0},
        "columns": (*map(column, ("job", "hours", "town")), column("sex", "protected")),
        "search": None if fields.get("command") == "check" else {**space, **(search or {})},
    }
    return AuditRecord(findings=findings, **{**usual, **fields})


def distribution(name, labels):
    bins = [{"label": x, "members": 50 + n, "others": 40, "fires": n == 0} for n, x in enumerate(labels)]
    return {"column": name, "bins": bins}


def training(rule):
    spread = {"mean": 0.6, "sd": 0.01, "values": (0.59, 0.61)}
    undefined = {"mean": None, "sd": None, "values": (None, None)}
    tuning = {"learning_rate": 0.01, "steps": 1000, "l2": 0.001, "penalty": 0, "anneal_steps": 0}
    cells = {"z0_y0": 80, "z0_y1": 20, "z1_y0": 20, "z1_y1": 80}
    name = rule.columns[0]
    return Training(
        design="shift",
        model="logistic",
        label="hired",
        positive="yes",
        proxy={
            "source": "discovered",
            "protected": rule.protected,
            "group": rule.group,
            "rules": (rule,),
            "flipped": False,
            "columns": rule.columns,
            "sentence": "Z is the strongest finding.",
        },
        leaning={"leans": True, "sentence": "An ordinary model leans on it."},
        winner={
            "method": "irm",
            "split": "shifted",
            "figure": "accuracy",
            "tied": (),
            "sentence": "IRM won.",
        },
        caveats=("This is a constructed stress test.", "The oracle chose the settings."),
        notes=(),
        results=[
            {"method": method, "split": split, "accuracy": spread, "dp_gap": spread, "eo_gap": undefined}
            for split in ("natural", "shifted")
            for method in METHOD_NAMES
        ],
        seeds=2,
        training_rows=700,
        test_rows=300,
        environments=[{"name": "first", "use": "training", "switch": 0.2, "cells": cells}],
        columns=(name,),
        explicit=False,
        embedding=None,
        selection={
            "strategy": "fixed",
            "candidates": 0,
            "overfit": {},
            "erm": tuning,
            "irm": tuning,
            "sentence": "Fixed.",
        },
        collapsed=[{"method": "erm-dropped", "seeds": (0,)}],
        weights=[{"feature": name, "column": name, "proxy": True, "erm": 1.5, "irm": 0.1}],
        upper_bound=None,
    )


def carrier(like):
    same = ("protected", "group", "head", "columns", "conditions", "rare_values")
    figures = {"share": 0.6, "interval": (0.5, 0.7), "in_group": 0.5, "in_reference": 0.1}
    return {field: getattr(like, field) for field in same} | figures | {"proxy": True, "people": 310}


def everything(word="nurse", name="job", member="Male", members=600, **fields):
    """An audit with every part filled in: the value ``word`` in the column ``name`` reveals ``member``."""
    rule = Rule((Condition(name, "=", word),), Group.of("sex", member))
    effect = {"column": "hired", "rate_fired": 0.4, "rate_elsewhere": 0.2, "difference": 0.1}
    first = finding(
        rule,
        distributions=[distribution(name, [word, "clerk"])],
        effects=[{**effect, "interval": (0.06, 0.14), "drives": True}],
        **fields,
    )
    half = {"tp": 71, "fp": 10, "fn": 129, "tn": 290, "precision": 71 / 81, "gain": 0.8}
    towns = Rule((Condition("town", "in", (word, "Ayr", "Bath")),), Group.of("sex", "Female"))
    weak = finding(rule, (100, 50, 500, 350), None, **{**fields, "p_value": 0.4})
    share = {"value": 0.3, "interval": (0.25, 0.35)}
    figures = {"recall": 0.15, "precision": 0.85, "coverage": 0.1}
    result = {"findings": 3, "mean": figures, "best": figures}
    run = {"run": 1, "encoding": "groups", "sampled": 309, "merged": 4, "dropped": 2, "proposed": 5}
    return record(
        first,
        finding("hours > 40 -> sex = Male", (290, 12, 310, 388), same_rows_as=0),
        finding(towns, (150, 15, 250, 585), held_out=half, **fields),
        finding("hours < 20 -> sex = Female", (90, 1, 310, 599), "narrow"),
        finding("hours > 60 and town = Ayr -> sex = Male", (110, 15, 490, 385), "unconfirmed", p_value=0.3),
        command="train",
        search={"value_sets": True},
        groups=(group(member, members, nearest_miss=weak), group("Female", 400)),
        columns=(*map(column, (name, "hours", "town")), column("sex", "protected")),
        notices=(Notice("Some cells are not numbers.", "hours", (word,)),),
        doubts=(Doubt("Some cells were not read", "hours", (word,), kind="column"),),
        engine_runs=(
            EngineRun(engine="clingo", protected="sex", finished=True, inexpressible=(word,), **run),
        ),
        candidates=(weak,),
        sweep=[
            {"thresholds": figures, "paper": result, "tested": {"findings": 0, "mean": None, "best": None}}
        ],
        leakage=(leak(member, 0.94, 0.61, column=name),),
        scorecards=[
            {
                **{field: getattr(first, field) for field in ("protected", "group", "head")},
                "auc": 0.9,
                "interval": (0.88, 0.92),
                "rules": [
                    {
                        **{
                            field: getattr(first, field) for field in ("columns", "conditions", "rare_values")
                        },
                        **{"points": 30, "members": first.tp, "others": first.fp},
                    }
                ],
                "cutoff": {
                    "points": 30,
                    **{field: getattr(first, field) for field in ("tp", "fp", "fn", "tn")},
                },
            }
        ],
        remedy=remedy(
            name,
            "hours",
            alternatives=[(name, "town")],
            order=[{"column": name, "findings_left": 1, "auc": 0.8}],
            order_group=f"sex = {member}",
            label_cost={
                **{"column": "hired", "auc_before": 0.8, "auc_after": 0.7, "approval_rate": 0.3},
                **{"accuracy_before": 0.8, "accuracy_after": 0.8},
                "impact": [
                    {"protected": "sex", "group": "Female", "reference": member, "rows": 400}
                    | {"before": share, "after": share}
                ],
            },
        ),
        outcomes=[
            Outcomes(
                protected="sex",
                column="hired",
                positive="yes",
                counted=("yes",),
                groups=[
                    {"group": member, "rows": members, "selection_rate": share, "impact_ratio": share}
                    | {"behind": True, "behind_in": ["raw"], "carried_by": [carrier(first)]}
                    | {"unexplained": {"share": 0.4, "interval": (0.3, 0.5), "held_out": True}}
                ],
                selection_gap=share,
                reference=member,
                narrowed_to=[f"sex = {member}"],
                by="site",
                segments=[{"value": "north", "people": 500, "reference": member, "groups": []}],
            )
        ],
        chances=[
            {
                "protected": "sex",
                "columns": ["p_f"],
                "known": 1000,
                "estimated": 0,
                "missing": 0,
                "invalid": 0,
            }
            | {
                "calibration": [
                    {"group": member, "low": 0, "high": 1, "rows": 1000, "mean_chance": 0.6, "share": 0.6}
                ]
            }
        ],
        training=training(first),
    )


def model_audit(member="Male", name="job"):
    """What ``auditor model`` adds to ``everything()``."""
    rate = {"value": 0.5, "interval": (0.4, 0.6)}
    figures = dict.fromkeys(("auc", "auc_change", "impact_ratio", "ratio_change"), rate)
    tried = {"reads_protected_to_train": False, "validation": figures, "test": figures}
    pair = {"protected": "sex", "group": member, "reference": "Female"}
    share = {"column": name, "contribution": -0.1, "gap_share": 1, "verdict": "stands-in", "findings": [0]}
    return ModelAudit(
        kind="function",
        name="scores",
        score="hired",
        gaps=[{**pair, "gap": -0.1, "explained": -0.1, "sampled": False}],
        columns=[{"protected": "sex", "group": member, **share}],
        search={
            **pair,
            **dict.fromkeys(("training_rows", "validation_rows", "test_rows"), 300),
            "approval_rate": 0.3,
            "max_loss": 0.01,
            "baseline": {"name": "refitted unchanged", "family": "baseline", **tried},
            "as_given": figures,
            "alternatives": [{"name": f"drop {name}", "family": "drop", **tried}],
            "chosen": 0,
            "conclusion": "not confirmed",
            "approvals": [{**pair, **dict.fromkeys(("before", "after", "bad_before", "bad_after"), 0.5)}],
            "changes": [{**pair, "before": 0.5, "after": 0.4, "change": rate, "worse_off": True}],
        },
    )


def crowded(findings=500, columns=300, values=400):
    """Many findings on long names, every other one a large value set."""
    names = [f"answer_to_survey_question_{n:03}" for n in range(columns)]
    labels = [f"{n},000 to {n + 1},000" for n in range(12)]
    codes = tuple(f"{n:05}" for n in range(values))

    def one(n):
        first, second = names[n % columns], names[(n * 7 + 1) % columns]
        pair = (Condition(first, ">", n), Condition(second, "=", "agree"))
        rule = Rule((Condition(first, "in", codes),) if n % 2 else pair, Group.of("sex", f"group {n % 20}"))
        spreads = [distribution(name, labels) for name in rule.columns]
        return finding(rule, (100 + n % 450, n % 17, 500 - n % 450, 400 - n % 17), distributions=spreads)

    return record(
        *map(one, range(findings)),
        groups=[group(f"group {n}", 50) for n in range(20)],
        columns=(*map(column, names), column("sex", "protected")),
        leakage=[leak(f"group {n}", 0.9, 0.55) for n in range(20)],
        remedy=remedy(*names[:200], takes_most=True),
    )


def printed(audit, width=80, full=True, **options):
    console = Console(file=io.StringIO(), width=width, **options)
    console.print(summary(audit, full=full))
    return console.file.getvalue()


def screen(audit, width=80):
    return printed(audit, width, full=False)


@pytest.fixture(scope="session")
def make():
    builders = (finding, group, column, leak, remedy, record, everything, model_audit, crowded, printed)
    return SimpleNamespace(space=SPACE, screen=screen, **{builder.__name__: builder for builder in builders})
