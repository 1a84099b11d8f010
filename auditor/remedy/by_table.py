"""Which related tables a group's leakage comes from."""

from collections.abc import Sequence

from auditor.record.remedy import Leak, TableLeak
from auditor.remedy.drop import Prices
from auditor.remedy.leakage import Leakage
from auditor.table.links import Linked

MOST_TABLES = 10
_BEYOND_CHANCE = 0.55


def with_tables(leaks: Sequence[Leak], meter: Leakage, linked: Linked, prices: Prices) -> list[Leak]:
    """Each table costs two models, so only the most exposed group of each protected column gets them."""
    worst = {leak.protected: leak for leak in sorted(leaks, key=lambda leak: -leak.auc)[::-1]}
    return [
        _traced(leak, meter, linked, prices)
        if leak is worst[leak.protected] and leak.interval[0] > _BEYOND_CHANCE
        else leak
        for leak in leaks
    ]


def _traced(leak: Leak, meter: Leakage, linked: Linked, prices: Prices) -> Leak:
    needs = {name: prices.tables_behind([name]) for name in meter.roles.candidates}

    def within(tables: set[str]) -> tuple[str, ...]:
        return tuple(name for name, own in needs.items() if own <= tables)

    def route(table: str) -> set[str]:
        return set(next(path.tables for path in linked.paths.values() if path.tables[-1] == table))

    everything = set(linked.tables)
    strongest_first = dict.fromkeys(filter(None, (prices.tables.get(own.column) for own in leak.columns)))
    sets = {
        table: (within(route(table)), within(everything - {table}))
        for table in list(strongest_first)[:MOST_TABLES]
    }
    main, aucs = within(set()), {within(everything): leak.auc}
    wanted = [
        own for own in dict.fromkeys([main, *(s for pair in sets.values() for s in pair)]) if own not in aucs
    ]
    group = next(g for g in meter.roles.groups if (g.protected, g.label) == (leak.protected, leak.group))
    aucs |= zip(wanted, meter.path(meter.pool.mirrors.get(group, group), wanted), strict=True)
    tables = [TableLeak(table=table, auc_with=aucs[a], auc_without=aucs[b]) for table, (a, b) in sets.items()]
    tables.sort(key=lambda own: (-own.auc_with, own.table))
    return leak.model_copy(update={"auc_main": aucs[main], "tables": tuple(tables)})
