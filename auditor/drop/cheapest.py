"""The cheapest columns to drop, solved exactly by clingo."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

from auditor.errors import InputError
from auditor.evidence.counts import tidy
from auditor.evidence.roles import Roles
from auditor.language.formula import Formula
from auditor.language.formulas.aggregates import Aggregate
from auditor.language.literal import as_number
from auditor.record.finding import Finding
from auditor.record.remedy import DropStep, Remedy
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.links import whole
from auditor.table.table import TableInfo, resolve

_ALTERNATIVES = 5
_OPTIMA_COMPARED = 50
_MOST_COST = 10**4
_COST_STEPS = 100
# A limit on conflicts, unlike one on seconds, gives the same answer on every machine.
_CONFLICTS = 50_000


@dataclass(frozen=True)
class Prices:
    """What the user said about dropping, and the table columns behind each candidate."""

    keep: frozenset[str]
    costs: Mapping[str, float]
    sources: Mapping[str, tuple[str, ...]]
    tables: Mapping[str, str] = field(default_factory=dict)
    """The table of each related column."""

    @classmethod
    def of(cls, info: TableInfo, settings: Settings) -> "Prices":
        sources = {column.name: column.derived_from or (column.name,) for column in info.all_columns}
        costs = {}
        for entry in settings.cost:
            name, _, text = entry.rpartition("=")
            cost = as_number(text.strip())
            if not name or cost is None or not (cost == 0 or 1 / _COST_STEPS <= cost <= _MOST_COST):
                raise InputError(
                    f"--cost takes COL=X, where X is 0 or from 0.01 to {_MOST_COST}, not {entry!r}."
                )
            costs[resolve(name, sources)] = cost
        keep = info.with_whole_tables(resolve(name, sources) for name in settings.keep)
        tables = {column.name: column.table for column in info.related if column.table}
        return cls(frozenset(keep), costs, sources, tables)

    def behind(self, columns: Collection[str]) -> frozenset[str]:
        return frozenset(source for column in columns for source in self.sources[column])

    def tables_behind(self, columns: Collection[str], formulas: Mapping[str, Formula]) -> set[str]:
        """The related tables that these columns or formulas read, or pass on the way."""
        aggregates = [formula for formula in map(formulas.get, columns) if isinstance(formula, Aggregate)]
        read = self.behind([name for name in columns if name in self.sources])
        passed = {table for aggregate in aggregates for table in aggregate.tables}
        return passed | {self.tables[name] for name in read if name in self.tables}

    def cost(self, column: str) -> float:
        return self.costs.get(column, 1)

    def kept(self, roles: Roles, dropped: Collection[str]) -> list[str]:
        """The candidates that need none of the dropped columns or tables."""

        def needs(name: str) -> frozenset[str]:
            return self.behind([name]).union(map(whole, self.tables_behind([name], roles.derived)))

        return [name for name in roles.candidates if needs(name).isdisjoint(dropped)]


@dataclass(frozen=True)
class CheapestDrops:
    """Equally cheap sets, the advised one first."""

    sets: list[frozenset[str]]
    optimal: bool


def advise(findings: Sequence[Finding], roles: Roles, prices: Prices, run: Run) -> Remedy:
    """The drop that ends the confirmed ones among the record's findings."""
    confirmed = _ended_by_whole_tables([finding for finding in findings if finding.confirmed], prices)
    drops = cheapest(confirmed, prices, run)
    order = _most_helpful_first(drops.sets[0], confirmed, prices)
    drop = tuple(step.column for step in order)
    return Remedy(
        drop=drop,
        cost=tidy(sum(map(prices.cost, drop))),
        optimal=drops.optimal,
        alternatives=tuple(tuple(sorted(columns)) for columns in drops.sets[1 : 1 + _ALTERNATIVES]),
        more_alternatives=len(drops.sets) > 1 + _ALTERNATIVES,
        unavoidable=tuple(
            at for at, f in enumerate(findings) if f.confirmed and prices.behind(f.columns) <= prices.keep
        ),
        remaining=None,
        takes_most=2 * len(drop) > len(prices.behind(roles.candidates + roles.related)),
        order=tuple(order),
    )


def _ended_by_whole_tables(findings: Sequence[Finding], prices: Prices) -> list[Finding]:
    """Where a table must go because its mere rows tell, rules that pass through it need nothing more."""
    lone = {finding.columns[0] for finding in findings if len(finding.columns) == 1} - prices.keep
    ended = []
    for finding in findings:
        formulas = {formula.name: formula for formula in finding.rule.formulas}
        going = sorted(lone.intersection(map(whole, prices.tables_behind(finding.rule.columns, formulas))))
        ended.append(finding.model_copy(update={"columns": tuple(going)}) if going else finding)
    return ended


def cheapest(findings: Sequence[Finding], prices: Prices, run: Run) -> CheapestDrops:
    """Of equally cheap sets, the one whose columns separate the groups most comes first."""
    carried: dict[str, float] = {}
    for finding in findings:
        for column in prices.behind(finding.columns):
            carried[column] = carried.get(column, 0) + finding.separation
    names = sorted(carried.keys() - prices.keep, key=lambda name: (-carried[name], name))
    if not names:
        return CheapestDrops([frozenset()], True)
    number = {name: at for at, name in enumerate(names)}
    needs = {tuple(sorted(number[c] for c in prices.behind(f.columns) if c in number)) for f in findings}
    facts = [f"cost({at},{round(prices.cost(name) * _COST_STEPS)})." for name, at in number.items()]
    facts += [f"uses({need},{at})." for need, columns in enumerate(sorted(needs)) for at in columns]
    # Core-guided search proves optima quickly but has no answer until then; branch and bound always has.
    models, optimal = _solve(facts, "usc", run)
    if not optimal:
        models, optimal = _solve(facts, "bb", run)
    sets = [frozenset(names[at] for at in model) for model in models] or [frozenset(names)]
    return CheapestDrops(
        sorted(sets, key=lambda drop: (-sum(carried[c] for c in sorted(drop)), sorted(drop))), optimal
    )


def _solve(facts: list[str], strategy: str, run: Run) -> tuple[list[list[int]], bool]:
    """The proven optima or, failing those, the best answer seen."""
    import clingo

    options = [
        "--opt-mode=optN",
        f"--opt-strategy={strategy}",
        f"--solve-limit={_CONFLICTS}",
        str(_OPTIMA_COMPARED),
    ]
    control = clingo.Control(options)
    control.add("base", [], files("auditor.prolog").joinpath("drop.lp").read_text() + "".join(facts))
    control.ground([("base", [])])
    seen: dict[bool, list[list[int]]] = {True: [], False: []}

    def note(model: clingo.Model) -> None:
        seen[model.optimality_proven].append([atom.arguments[0].number for atom in model.symbols(shown=True)])

    with control.solve(on_model=note, async_=True) as handle:
        while not handle.wait(0.2):
            if run.expired:
                handle.cancel()
    return (seen[True], True) if seen[True] else (seen[False][-1:], False)


def _most_helpful_first(drop: Collection[str], findings: Sequence[Finding], prices: Prices) -> list[DropStep]:
    """Each step drops the column that ends the most separation; with it, the findings that are left."""
    left = [(prices.behind(finding.columns), finding.separation) for finding in findings]
    ended = dict.fromkeys(sorted(drop), 0.0)
    order = []
    while ended:
        ended = dict.fromkeys(ended, 0.0)
        for columns, separation in left:
            for column in columns & ended.keys():
                ended[column] += separation
        best = max(ended, key=ended.__getitem__)
        del ended[best]
        left = [(columns, separation) for columns, separation in left if best not in columns]
        order.append(DropStep(column=best, findings_left=len(left), auc=None))
    return order
