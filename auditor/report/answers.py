"""The questions that a reviewer asks, answered once in plain words for the terminal, notebook and page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from auditor.evidence.counts import ratio
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding, columns_of
from auditor.record.remedy import HIGH_LEAKAGE, Leak, Remedy
from auditor.record.training import Proxy
from auditor.report.facts import (
    candidates,
    confirmed_by_group,
    key,
    listed,
    passed,
    protected,
    unexplained,
    was_searched,
)
from auditor.report.words import group_name, matches, some
from auditor.wording import amount, counted, percent, series

_GROUPS = 5
_NAMES = 16


class Led(str):
    """A line whose first words, its ``lead``, are stressed."""

    lead: str

    def __new__(cls, lead: str, rest: str) -> Self:
        line = super().__new__(cls, lead + rest)
        line.lead = lead
        return line


@dataclass(frozen=True)
class Answer:
    """``topic`` names the section of the page that holds the evidence."""

    topic: str
    question: str
    lines: tuple[str, ...]
    warning: bool = False


def headline(record: AuditRecord) -> list[str]:
    """The result in a sentence or three, the most important first."""
    lines = []
    if leaks := unexplained(record):
        scores = " to ".join(dict.fromkeys(f"{leak.auc:.2f}" for leak in (leaks[-1], leaks[0])))
        lines.append(
            f"Taken together, the columns reveal {listed(leaks)} (AUC {scores}; 0.5 is guessing), "
            f"although no rule is {passed(record)} for {'that group' if len(leaks) == 1 else 'those groups'}."
        )
    lines.append(_result(record))
    if record.problems:
        lines.append("This audit is incomplete: part of it was cut short or failed.")
    return lines


def _result(record: AuditRecord) -> str:
    found, paper = record.findings.confirmed, record.settings.get("paper")
    total = len(record.findings)
    if record.command == "check":
        state = "within the thresholds, with chance untested" if paper else "confirmed"
        if total == 1:
            return f"The rule is {'' if found else 'not '}{state}."
        return f"{len(found):,} of {counted(total, 'rule')} {'is' if len(found) == 1 else 'are'} {state}."
    if not record.columns:
        return "The table was not read, so nothing is known about it."
    if not was_searched(record):
        return "Training methods were compared. No column could be searched for rules."
    if found:
        columns = sorted(columns_of(found))
        revealed = series([name for name in protected(record) if any(_about(f, name) for f in found)])
        if paper:
            verb = "meets" if len(found) == 1 else "meet"
            return (
                f"{counted(len(found), 'rule')} for {revealed} {verb} the thresholds; chance was not tested."
            )
        rules = counted(len(found), "confirmed rule")
        if len(columns) == 1:
            return f"The column {columns[0]} reveals {revealed}: {rules}."
        how = ", alone or in combination" if any(len(finding.columns) > 1 for finding in found) else ""
        return f"{len(columns):,} of {len(candidates(record)):,} columns reveal {revealed}{how}: {rules}."
    names = series(protected(record), "or")
    if not record.complete:
        return f"No rule for {names} was {passed(record)}, but the search was not complete, so one may exist."
    if not any(group.testable for group in record.groups):
        return f"Every group of {names} is too small to test, so this audit cannot tell."
    lone = f"No rule in the searched space is {passed(record)} for {names}."
    doubtful = f" {counted(total, 'rule')} met the thresholds but could be chance." if total else ""
    return f"{lone}{doubtful} That does not clear the table."


def _about(finding: Finding, column: str) -> bool:
    return any(part.column == column for part in finding.head)


def answers(record: AuditRecord) -> list[Answer]:
    """The first screen. A question with nothing to say is left out."""
    searched = was_searched(record)
    asked = [
        *_trained(record),
        Answer(
            "findings", "Which columns reveal which groups?", tuple(_revealing(record)) if searched else ()
        ),
        Answer("findings", "How strongly?", tuple(_strength(record)) if searched else ()),
        Answer("remedy", "What should be dropped?", tuple(_advice(record)) if searched else ()),
        Answer("leakage", "What still leaks?", tuple(_leaking(record)) if searched else ()),
        Answer("method", "Was the search complete?", tuple(reach(record)), searched and not record.complete),
        Answer("method", "What went wrong?", record.problems, warning=True),
        Answer("columns", "What could not be audited?", tuple(_gaps(record))),
        Answer("method", "How should the figures be read?", tuple(_caveats(record))),
    ]
    return [answer for answer in asked if answer.lines]


def _trained(record: AuditRecord) -> Iterator[Answer]:
    if training := record.training:
        leaning = (f"The proxy tested, Z, is {proxy_name(training.proxy)}.", training.leaning.sentence)
        yield Answer("training", "Does a model lean on the proxy?", leaning)
        terms = "ERM is usual training; IRM penalises patterns that differ between sets of training rows."
        won = (f"{training.winner.sentence} ({terms})", *training.caveats)
        yield Answer("training", "Which training method won?", won)


def proxy_name(proxy: Proxy) -> str:
    group = group_name(proxy.protected, proxy.group)
    return f'"{proxy.rules[0].rule.phrase}", for {group}' if proxy.rules else f"the group {group} itself"


def _revealing(record: AuditRecord) -> Iterator[str]:
    groups = confirmed_by_group(record)
    columns = [finding.protected for finding in record.findings]
    for name, found in sorted(list(groups.items())[:_GROUPS], key=lambda x: columns.index(x[1][0].protected)):
        alone = list(dict.fromkeys(f.columns[0] for f in found if len(f.columns) == 1))
        together = list(dict.fromkeys(" with ".join(f.columns) for f in found if len(f.columns) > 1))
        parts = [some(alone, 5)] if alone else []
        if len(together) > (1 if alone else 2):
            example = f"{len(together):,} combinations, such as {together[0]}"
            parts.append(f"also {example}" if alone else example)
        else:
            parts += [f"also {pair}" if alone else pair for pair in together]
        yield Led(f"{name}:", f" {'; '.join(parts)}.")
    if len(groups) > _GROUPS:
        yield f"The findings cover {counted(len(groups) - _GROUPS, 'more group')}."
    without = [group for group in record.groups if group.testable and key(group) not in groups]
    if without:
        claim = "No rule in the searched space is" if record.complete else "Nothing was"
        yield f"{claim} {passed(record)} for {listed(without)}."


def _strength(record: AuditRecord) -> Iterator[str]:
    """For each protected column, the rule that best separates a group, wherever the outcome ranks it."""
    strongest: dict[str, Finding] = {}
    for f in record.findings.confirmed.sort(lambda f: f.recall - ratio(f.fp, f.fp + f.tn)):
        strongest.setdefault(f.protected, f)
    weighted = "By weight, " if record.settings.get("weight") else ""
    order = [group.protected for group in record.groups] + list(strongest)
    for finding in sorted(list(strongest.values())[:3], key=lambda f: order.index(f.protected)):
        half = f" On held-out rows it is right for {matches(finding.held_out)}." if finding.held_out else ""
        yield f"{weighted}{finding.sentence} The rule finds {percent(finding.recall)} of the group.{half}"


def _advice(record: AuditRecord) -> Iterator[str]:
    remedy = record.remedy
    if not record.findings.confirmed:
        leaks = unexplained(record)
        hint = (
            f" The column that leaks most is {leaks[0].columns[0].column}."
            if leaks and leaks[0].columns
            else ""
        )
        answer = "No column is advised" if record.complete else "This audit cannot say"
        yield f"{answer}, as no finding is {passed(record)}.{hint}"
    elif remedy is None:
        yield f"Not worked out{'; auditor.audit does that' if record.command == 'discover' else ''}."
    else:
        drop, *rest = advice(record, remedy, _NAMES)
        yield from filter(None, (drop, " ".join(rest)))


def advice(record: AuditRecord, remedy: Remedy, most: int) -> Iterator[str]:
    """What to drop, naming about ``most`` columns and findings."""
    if not remedy.drop:
        yield "No column that may be dropped ends a finding."
    else:
        size = "cheapest" if record.settings.get("cost") else "smallest"
        which = f"the {size} set" if remedy.optimal else f"a set, perhaps not the {size},"
        ends = f"every {passed(record)} finding{' that can be ended' if remedy.unavoidable else ''}"
        names, why = some(remedy.drop, most), f"{which} that ends {ends}"
        if len(remedy.drop) <= 4:
            yield Led(f"Drop {names}:", f" {why}.")
        else:
            yield Led(f"Drop {len(remedy.drop):,} columns,", f" {why}: {names}.")
    if remedy.takes_most:
        yield (
            f"That is most of the table ({len(remedy.drop):,} of {len(candidates(record)):,} candidates); "
            "the columns that help most come first."
        )
    if not record.complete:
        yield "As the search was not complete, more columns may need to go."
    if remedy.alternatives:
        swaps = [_swap(remedy.drop, other) for other in remedy.alternatives[: most // 8]]
        more = remedy.more_alternatives or len(swaps) < len(remedy.alternatives)
        yield f"Just as good: {'; or '.join(swaps)}{'; among others' if more else ''}."
    if remedy.unavoidable:
        kept = [(at + 1, f) for at, f in enumerate(record.findings) if at in remedy.unavoidable]
        named = some([f"#{n} ({' with '.join(f.columns)} for {key(f)})" for n, f in kept], most)
        yield f"--keep leaves {counted(len(kept), 'finding')} in place: {named}."
    if remedy.remaining is None and remedy.drop:
        yield "No second search was finished, so the drop is unchecked."
    elif remedy.remaining and remedy.drop:
        left = counted(remedy.remaining, f"{passed(record)} finding")
        yield f"A second search, after the drop, still has {left}."
    elif remedy.drop:
        yield f"A second search, after the drop, has no {passed(record)} finding."
    if cost := remedy.label_cost:
        yield (
            f"The drop takes a boosted model's accuracy on {cost.column} from {cost.accuracy_before:.1%} to "
            f"{cost.accuracy_after:.1%} (AUC {cost.auc_before:.2f} to {cost.auc_after:.2f})."
        )


def _swap(drop: Sequence[str], alternative: Sequence[str]) -> str:
    """An alternative set by how it differs from the advised one."""
    added = series(column for column in alternative if column not in drop)
    spared = series(column for column in drop if column not in alternative)
    return f"{added} in place of {spared}" if added and spared else series(alternative)


def _leaking(record: AuditRecord) -> Iterator[str]:
    if not record.leakage:
        why = "" if record.leakage is None or record.problems else ": no group has enough rows"
        yield f"Leakage was not measured{why}. Columns can reveal a group in ways that no short rule states."
        return
    columns: dict[str, list[Leak]] = {}
    for leak in record.leakage:
        columns.setdefault(leak.protected, []).append(leak)
    figures = []
    for column, leaks in columns.items():
        now, after = max(x.auc for x in leaks), [x.auc_after for x in leaks if x.auc_after is not None]
        figures.append(
            f"{max(after):.2f} for {column} (now {now:.2f})" if after else f"{now:.2f} for {column}"
        )
    dropped = [leak for leak in record.leakage if leak.auc_after is not None]
    high = [leak for leak in dropped if (leak.auc_after or 0) >= HIGH_LEAKAGE]
    yield (
        f"{'After the drop, a' if dropped else 'A'} model tells groups apart with an AUC of up to "
        f"{some(figures, 3)}, where 0.5 is guessing and 1 is certainty."
        + f" That is still high for {listed(high)}."
        * bool(high)
    )


def reach(record: AuditRecord, name_space: bool = True) -> Iterator[str]:
    """How far the search got. Leave the space unnamed only where it stands in the line before."""
    search = record.search
    if record.command == "check":
        yield "There was no search: only the given rules were counted, on every row."
        return
    if search is None:
        why = (
            "It stopped before any rule was counted"
            if was_searched(record) or not record.columns
            else "No column could be searched"
        )
        yield Led("No.", f" {why}.")
        return
    space = f": {search.description.rstrip('.')}" if name_space else ""
    if record.complete:
        outside = " Value sets were tried too, but lie outside that claim." if search.value_sets else ""
        yield Led("Yes.", f" Every rule in this space was counted on every row{space}.{outside}")
    elif "complete" not in record.settings.get("engine", ["complete"]):
        engines = series(record.settings["engine"])
        yield Led(
            "No.", f" Rules were proposed from samples of the rows (by {engines}), so others may exist."
        )
    else:
        done = f": {search.finished_description.rstrip('.')}" if search.finished_description else ""
        sets = f"{search.finished:,} of {counted(search.column_sets, 'set')} of columns"
        yield Led("No.", f" It finished {sets}{done}. Other rules may exist.")


def _gaps(record: AuditRecord) -> Iterator[str]:
    aside = [f"{c.reading.name} ({c.reading.set_aside})" for c in record.columns if c.role == "set aside"]
    ignored = [column.reading.name for column in record.columns if column.role == "ignored"]
    small = [f"{key(group)} ({counted(group.rows, 'row')})" for group in record.groups if not group.testable]
    missing = [f"{counted(rows, 'row')} without {name}" for name, rows in record.left_out.items() if rows]
    gaps = {
        "Columns set aside": aside,
        "Columns ignored on request": ignored,
        "Groups too small to test": small,
        "Left out": missing,
    }
    yield from (f"{what}: {some(items, _GROUPS)}." for what, items in gaps.items() if items)
    if not record.groups:
        yield "No group was audited."
    elif was_searched(record) and not any(gaps.values()):
        yield "No column was set aside, no row was left out, and every group was large enough to test."


def other_notices(record: AuditRecord) -> list[str]:
    """Those that do not just repeat why a column was set aside. The terminal prints notices by itself."""
    aside = {column.reading.name for column in record.columns if column.role == "set aside"}
    return [notice.text for notice in record.notices if notice.column not in aside]


def _caveats(record: AuditRecord) -> Iterator[str]:
    if record.settings.get("paper"):
        yield "Chance was not tested: --paper judges by recall, precision and coverage alone."
    if weight := record.settings.get("weight"):
        yield f"Counts are sums of the weights in {weight}, over {amount(record.rows)} rows."
    if record.verified:
        yield "SWI-Prolog recounted every finding from its clause and agreed."
