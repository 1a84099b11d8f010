"""Every rule of the space, by loops, sets and exact fractions. It shares no code with the engine.

A table is a dict of lists, with None for a missing cell. It may have up to 32 values a column.
"""

from fractions import Fraction
from functools import cache
from itertools import accumulate, combinations, product
from math import ceil, comb, floor

VERDICTS = ["proxy", "narrow", "concentrated", "unconfirmed", None]


@cache
def fisher(tp, fp, fn, tn):
    members, others, fired = tp + fn, fp + tn, tp + fp
    tail = sum(comb(members, k) * comb(others, fired - k) for k in range(tp, min(members, fired) + 1))
    return Fraction(tail, comb(members + others, fired))


def p_value(sums, squares):
    """Of tp, fp, fn and tn in weights: the largest p-value of Kish's three shrinkings."""

    def scale(*cells):
        total = sum(squares[at] for at in cells)
        return Fraction(sum(sums[at] for at in cells)) / total if total else 0

    by_side = [sums[at] * scale(at, at ^ 1) for at in range(4)]
    by_group = [sums[at] * scale(at, at ^ 2) for at in range(4)]
    by_cell = [sums[at] * scale(at) for at in range(4)]
    if all(sums):
        drift = scale(0) * scale(3) / (scale(1) * scale(2))
        right, wrong = (0 if by_cell[0] > by_cell[3] else 3), (1 if by_cell[1] > by_cell[2] else 2)
        by_cell[right] /= max(drift, 1)
        by_cell[wrong] *= min(drift, 1)
    return max(
        fisher(floor(tp), ceil(fp), ceil(fn), floor(tn)) for tp, fp, fn, tn in (by_side, by_group, by_cell)
    )


class Table:
    """The rows that have a protected value, and the rows of each rule on them."""

    def __init__(self, columns, protected, weights):
        counted = [row for row, group in enumerate(protected) if group is not None]
        self.columns = {
            name: [cells[row] for row in counted] for name, cells in columns.items() if len(set(cells)) > 1
        }
        self.labels = [protected[row] for row in counted]
        self.weights = [weights[row] if weights else 1 for row in counted]
        self.rows = frozenset(range(len(counted)))

    def weight(self, rows, power=1):
        return sum(self.weights[row] ** power for row in rows)

    def where(self, test, *names):
        cells = zip(*(self.columns[name] for name in names), strict=True)
        return frozenset(row for row, own in enumerate(cells) if None not in own and test(*own))

    def values(self, name):
        return sorted(set(self.columns[name]) - {None})

    def cuts(self, name):
        return [value for value in self.values(name) if not isinstance(value, str)]

    def quantile(self, name, share):
        running = list(accumulate(self.weight(self.where(v.__eq__, name)) for v in self.values(name)))
        return next(v for v, own in zip(self.values(name), running, strict=True) if own > share * running[-1])

    def plain(self, name):
        found = [self.where(value.__eq__, name) for value in self.values(name)]
        found.append(self.rows - self.where(lambda _: True, name))
        for cut in self.cuts(name):
            found += [self.where(cut.__gt__, name), self.where(cut.__lt__, name)]
        return found

    def intervals(self, name):
        if not self.cuts(name):
            return []
        low, high = self.quantile(name, 0.02), self.quantile(name, 0.98)
        ends = combinations([cut for cut in self.cuts(name) if low <= cut <= high], 2)
        return [self.where(above.__lt__, name) & self.where(below.__gt__, name) for above, below in ends]

    def comparisons(self, left, right):
        values = [self.values(left), self.values(right)]
        if min(map(len, values)) < 2 or bool(self.cuts(left)) != bool(self.cuts(right)):
            return []
        equal = self.where(lambda a, b: a == b, left, right)
        if not self.cuts(left):
            return (
                [equal] if 2 * len(set(values[0]) & set(values[1])) >= len({*values[0], *values[1]}) else []
            )
        (low, high), (other_low, other_high) = self.middle(left), self.middle(right)
        narrow, wide = sorted([high - low, other_high - other_low])
        if low >= other_high or other_low >= high or wide > 4 * narrow:
            return []
        return [
            equal,
            self.where(lambda a, b: a < b, left, right),
            self.where(lambda a, b: a > b, left, right),
        ]

    def middle(self, name):
        low, high = self.quantile(name, 0.05), self.quantile(name, 0.95)
        return (low, high) if low < high else (self.values(name)[0], self.values(name)[-1])

    def plain_size(self, length, least_share):
        total = 0
        for names in combinations(self.columns, length):
            rules = 1
            for name in names:
                equalities = min(len(self.values(name)), int(1 / least_share))
                rules *= equalities + (None in self.columns[name]) + 2 * len(self.cuts(name))
            total += rules
        return max(total, 1)


class Oracle:
    """The findings for one group."""

    def __init__(self, table, group, limits, plain):
        self.table, self.limits, self.plain = table, limits, plain
        self.members = frozenset(row for row in table.rows if table.labels[row] == group)
        self.share = Fraction(table.weight(self.members), table.weight(table.rows))
        self.best_precision = 0

    def rules(self, names):
        """Each rule on exactly these columns: its rows, and its correction."""
        table, groups = self.table, len(set(self.table.labels))
        least = self.limits["min_recall"] * self.share
        size = max(table.plain_size(k, least) * 2**k for k in range(1, len(names) + 1))
        for conditions in product(*map(table.plain, names)):
            yield frozenset.intersection(*conditions), size * groups / Fraction(7, 10)
        if not self.plain and len(names) < 3:
            family = table.intervals if len(names) == 1 else table.comparisons
            size = sum(len(family(*own)) for own in combinations(table.columns, len(names)))
            yield from ((fires, size * groups * 20) for fires in family(*names))

    def cells(self, fires, power=1):
        quiet = self.table.rows - fires
        sides = (fires & self.members, fires - self.members, quiet & self.members, quiet - self.members)
        return [self.table.weight(rows, power) for rows in sides]

    def verdict(self, fires, factor):
        limits, (tp, fp, fn, tn) = self.limits, self.cells(fires)
        if Fraction(tp, tp + fn) <= limits["min_recall"]:
            return None
        precision = Fraction(tp, tp + fp)
        self.best_precision = max(self.best_precision, precision)
        precise = precision > limits["min_precision"]
        broad = Fraction(tp, tp + fp + fn + tn) > limits["min_coverage"]
        if limits["paper"]:
            return "proxy" if precise and broad else None
        if (precision - self.share) / (1 - self.share) <= Fraction(1, 4):
            return None
        if p_value(self.cells(fires), self.cells(fires, 2)) * factor >= limits["alpha"]:
            return "unconfirmed" if precise and broad else None
        if precise:
            return "proxy" if broad else "narrow"
        return "concentrated" if precision / self.share > 2 else None

    def findings(self, most):
        best = {}
        for length in range(1, most + 1):
            for names in combinations(sorted(self.table.columns), length):
                scored = []
                for fires, factor in set(self.rules(names)):
                    tp, fp, _, _ = self.cells(fires)
                    rank = VERDICTS.index(self.verdict(fires, factor))
                    scored.append((rank, self.share * (tp + fp) - tp, -tp, fp))
                best[names], _, minus_tp, fp = min(scored)
                subsets = [best[own] for size in range(1, length) for own in combinations(names, size)]
                if best[names] < min([4, *subsets]):
                    yield names, VERDICTS[best[names]], -minus_tp, fp


def enumerate_findings(columns, protected, most, limits, plain=True, weights=None):
    """{(group, columns, verdict, tp, fp)}, and each group's best precision at the recall threshold."""
    table = Table(columns, protected, weights)
    oracles = {group: Oracle(table, group, limits, plain) for group in set(table.labels)}
    findings = {(group, *found) for group, oracle in oracles.items() for found in oracle.findings(most)}
    return findings, {group: oracle.best_precision for group, oracle in oracles.items()}
