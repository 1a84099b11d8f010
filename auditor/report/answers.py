"""The questions that a reviewer asks, answered once in plain words for the terminal, notebook and page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auditor.record import AuditRecord, GroupRecord
from auditor.remedy.record import Leak, Remedy
from auditor.report.words import group_name, some
from auditor.rules.finding import Finding, columns_of
from auditor.rules.wording import amount, counted, percent, series
from auditor.training.record import Proxy

_GROUPS = 5
_NAMES = 8


@dataclass(frozen=True)
class Answer:
    """``topic`` names the section of the page that holds the evidence."""

    topic: str
    question: str
    lines: tuple[str, ...]
    warning: bool = False


def key(item: Finding | GroupRecord | Leak) -> str:
    return group_name(item.protected, item.group)


def confirmed_by_group(record: AuditRecord) -> dict[str, list[Finding]]:
    """Groups in the order of their best finding."""
    groups: dict[str, list[Finding]] = {}
    for finding in record.findings.confirmed:
        groups.setdefault(key(finding), []).append(finding)
    return groups


def unexplained(record: AuditRecord) -> list[Leak]:
    """Groups that a model recovers well although no rule is {passed(record)} for them, strongest first."""
    explained = confirmed_by_group(record)
    leaks = [leak for leak in record.leakage or () if leak.high and key(leak) not in explained]
    return sorted(leaks, key=lambda leak: -leak.auc)


def candidates(record: AuditRecord) -> list[str]:
    return [column.reading.name for column in record.columns if column.role == "candidate"]


def protected(record: AuditRecord) -> list[str]:
    named = [column.reading.name for column in record.columns if column.role == "protected"]
    return named or list(dict.fromkeys(finding.protected for finding in record.findings))


def passed(record: AuditRecord) -> str:
    """The word for a finding that counts. Without the test of chance, nothing is confirmed."""
    return "accepted" if record.settings.get("paper") else "confirmed"


def scope(record: AuditRecord) -> str:
    """What was audited, in one line."""
    searched = (
        "" if record.command == "check" else f", {counted(len(candidates(record)), 'candidate column')}"
    )
    return f"{counted(record.rows, 'row')}{searched}; protected: {series(protected(record))}"


def headline(record: AuditRecord) -> list[str]:
    """The result in a sentence or three, the most important first."""
    lines = []
    if leaks := unexplained(record):
        names = some([f"{key(leak)} (AUC {leak.auc:.2f})" for leak in leaks], 3)
        lines.append(
            f"A model recovers {names} from the other columns, "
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
    return lone + doubtful


def _about(finding: Finding, column: str) -> bool:
    return any(part.column == column for part in finding.head)


def answers(record: AuditRecord) -> list[Answer]:
    """The first screen. A question with nothing to say is left out."""
    searched = record.command != "check"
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
        Answer("columns", "What could not be audited?", tuple(_gaps(record)) if searched else ()),
        Answer("method", "How should the figures be read?", tuple(_caveats(record))),
    ]
    return [answer for answer in asked if answer.lines]


def _trained(record: AuditRecord) -> Iterator[Answer]:
    if training := record.training:
        leaning = (f"The proxy tested is {proxy_name(training.proxy)}.", training.leaning.sentence)
        yield Answer("training", "Does a model lean on the proxy?", leaning)
        yield Answer("training", "Which training method won?", (training.winner.sentence, *training.caveats))


def proxy_name(proxy: Proxy) -> str:
    group = group_name(proxy.protected, proxy.group)
    return f'"{proxy.rules[0].rule.phrase}", for {group}' if proxy.rules else f"the group {group} itself"


def _revealing(record: AuditRecord) -> Iterator[str]:
    groups = confirmed_by_group(record)
    for name, found in list(groups.items())[:_GROUPS]:
        alone = list(dict.fromkeys(f.columns[0] for f in found if len(f.columns) == 1))
        together = list(dict.fromkeys(" with ".join(f.columns) for f in found if len(f.columns) > 1))
        parts = [some(alone, 5)] if alone else []
        if len(together) > (1 if alone else 2):
            example = f"{len(together):,} combinations, such as {together[0]}"
            parts.append(f"also {example}" if alone else example)
        else:
            parts += [f"also {pair}" if alone else pair for pair in together]
        yield f"{name}: {'; '.join(parts)}."
    if len(groups) > _GROUPS:
        yield f"The findings cover {counted(len(groups) - _GROUPS, 'more group')}."
    without = [key(group) for group in record.groups if group.testable and key(group) not in groups]
    if without:
        claim = "No rule in the searched space is" if record.complete else "Nothing was"
        yield f"{claim} {passed(record)} for {some(without, _GROUPS)}."


def _strength(record: AuditRecord) -> Iterator[str]:
    leading: dict[str, Finding] = {}
    for finding in record.findings.confirmed:
        leading.setdefault(finding.protected, finding)
    for finding in list(leading.values())[:3]:
        yield f"{finding.sentence} That is {percent(finding.recall)} of the group."


def _advice(record: AuditRecord) -> Iterator[str]:
    remedy = record.remedy
    if not record.findings.confirmed:
        hint = " Dropping columns by rule would not end the leakage." if unexplained(record) else ""
        yield f"No column is advised, as no finding is {passed(record)}.{hint}"
    elif remedy is None:
        yield f"Not worked out{'; auditor.audit does that' if record.command == 'discover' else ''}."
    else:
        yield from advice(record, remedy, _NAMES)


def advice(record: AuditRecord, remedy: Remedy, most: int) -> Iterator[str]:
    """What to drop, naming about ``most`` columns and findings."""
    if remedy.drop:
        size = "cheapest" if record.settings.get("cost") else "smallest"
        which = f"the {size} set" if remedy.optimal else f"a set, perhaps not the {size},"
        ends = f"every {passed(record)} finding{' that can be ended' if remedy.unavoidable else ''}"
        yield f"Drop {some(remedy.drop, most)}: {which} that ends {ends}."
    if remedy.alternatives:
        swaps = [_swap(remedy.drop, other) for other in remedy.alternatives[: most // 4]]
        more = remedy.more_alternatives or len(swaps) < len(remedy.alternatives)
        yield f"Just as good: {'; or '.join(swaps)}{'; among others' if more else ''}."
    if remedy.takes_most:
        yield (
            f"That is most of the table ({len(remedy.drop):,} of {len(candidates(record)):,} columns), "
            "so dropping may not be a practical remedy. The columns that help most come first."
        )
    if remedy.unavoidable:
        kept = [(at + 1, f) for at, f in enumerate(record.findings) if at in remedy.unavoidable]
        named = some([f"#{n} ({' with '.join(f.columns)} for {key(f)})" for n, f in kept], most)
        yield f"--keep leaves {counted(len(kept), 'finding')} in place: {named}."
    if remedy.remaining is None and remedy.drop:
        yield "No second search without them was finished, so the drop is unchecked."
    elif remedy.remaining and remedy.drop:
        left = counted(remedy.remaining, f"{passed(record)} finding")
        yield f"A second search without them still has {left}."
    elif remedy.drop:
        yield f"A second search without them has no {passed(record)} finding."
    if cost := remedy.label_cost:
        yield (
            f"The drop takes accuracy on {cost.column} from {cost.accuracy_before:.1%} to "
            f"{cost.accuracy_after:.1%} (AUC {cost.auc_before:.2f} to {cost.auc_after:.2f})."
        )


def _swap(drop: Sequence[str], alternative: Sequence[str]) -> str:
    """An alternative set by how it differs from the advised one."""
    added = series(column for column in alternative if column not in drop)
    spared = series(column for column in drop if column not in alternative)
    return f"{added} in place of {spared}" if added and spared else series(alternative)


def _leaking(record: AuditRecord) -> Iterator[str]:
    if not record.leakage:
        why = "" if record.leakage is None else ": no group has enough rows"
        yield f"Leakage was not measured{why}. Columns can reveal a group in ways that no short rule states."
        return
    worst: dict[str, Leak] = {}
    for leak in sorted(record.leakage, key=lambda x: -(x.auc if x.auc_after is None else x.auc_after)):
        worst.setdefault(leak.protected, leak)
    figures = [
        f"{key(leak)} with AUC {leak.auc:.2f}"
        + ("" if leak.auc_after is None else f" now and {leak.auc_after:.2f} after the drop")
        for leak in worst.values()
    ]
    more = f"; the leakage table has {len(figures) - 3:,} more" if len(figures) > 3 else ""
    yield f"A model recovers {'; '.join(figures[:3])}{more} (0.5 is guessing, 1 is certainty)."


def reach(record: AuditRecord, name_space: bool = True) -> Iterator[str]:
    """How far the search got. Leave the space unnamed only where it stands in the line before."""
    search = record.search
    if search is None:
        yield "There was no search: only the given rules were counted, on every row."
        return
    space = f": {search.description.rstrip('.')}" if name_space else ""
    if record.complete:
        outside = " Value sets were tried too, but lie outside that claim." if search.value_sets else ""
        yield f"Yes. Every rule in this space was counted on every row{space}.{outside}"
    elif "complete" not in record.settings.get("engine", ["complete"]):
        engines = series(record.settings["engine"])
        yield f"No. Rules were proposed from samples of the rows (by {engines}), so others may exist."
    else:
        done = f": {search.finished_description.rstrip('.')}" if search.finished_description else ""
        sets = f"{search.finished:,} of {counted(search.column_sets, 'set')} of columns"
        yield f"No. It finished {sets}{done}. Other rules may exist."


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
    if not any(gaps.values()):
        yield "No column was set aside, no row was left out, and every group was large enough to test."


def _caveats(record: AuditRecord) -> Iterator[str]:
    if record.settings.get("paper"):
        yield "Chance was not tested: --paper judges by recall, precision and coverage alone."
    if weight := record.settings.get("weight"):
        yield f"Counts are sums of the weights in {weight}, over {amount(record.rows)} rows."
    if record.verified:
        yield "SWI-Prolog recounted every finding from its clause and agreed."
