"""Our findings on the proxy paper's tables, beside the rules that its authors published."""

import pandas as pd
from measuring import paper_tables

import auditor

KDD = {"protected": ["sex", "race"], "label": "income", "ignore": "instance_weight"}


def compare():
    published = pd.read_csv(paper_tables().parent / "paper-results.csv", dtype=str)
    for path in sorted(paper_tables().glob("*.csv.gz")):
        name, frame = path.name.removesuffix(".csv.gz"), pd.read_csv(path)
        options = KDD if name == "KDD" else {"protected": frame.columns[-1]}
        ours = auditor.discover(frame, **options).findings.confirmed
        lines, covering = [], set()
        for row in published[published.table == name].itertuples():
            (theirs,) = auditor.check(frame, _rule(row), **options).findings
            assert (theirs.tp, theirs.fp) == (int(row.tp), int(row.fp)), theirs
            same = [f for f in ours if f.head == theirs.head and set(f.columns) <= set(theirs.columns)]
            if theirs.confirmed and same:
                covering.update(same)
                lines.append(f"covered   {theirs.rule}   by {same[0].rule.body}")
            else:
                beside = f"; we confirm {same[0].rule.body}" if same else ""
                lines.append(f"rejected  {theirs.rule}   {_why(theirs)}{beside}")
        new = [finding for finding in ours if finding not in covering]
        lines += [f"new       {finding.rule}   {finding.verdict}" for finding in new]
        print(f"{name}: {len(ours)} confirmed, {len(new)} new", *(f"  {line}" for line in lines), sep="\n")


def _rule(row):
    """The published conditions are not quoted, and some values hold signs of their own."""
    parts = (condition.split(" ", 2) for condition in row.conditions.split(" and "))
    body = " and ".join(f'{column} {op} "{value}"' for column, op, value in parts)
    return f"{body} -> {row.protected} = {row.group}"


def _why(finding):
    if finding.strength <= 3:
        rates = f"precision {finding.precision:.1%}, base rate {finding.base_rate:.1%}"
        return f"strength {finding.strength:.1f}: {rates}"
    return f"chance could explain it: corrected p-value {finding.p_value:.2g}"
