"""Every rule of the space, by loops, sets and exact fractions. It shares no code with the engine.

A table is a dict of lists, with None for a missing cell. It may have up to 32 values a column.
"""

from fractions import Fraction
from functools import cache
from itertools import accumulate, combinations, product
from math import ceil, comb, floor, inf

STRONG, GIVEAWAY, WEAK, UNCONFIRMED, NONE = range(5)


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

    first = [scale(at, at ^ 2) for at in range(4)]
    by_group = sums = [sums[at] * first[at] for at in range(4)]
    squares = [squares[at] * first[at] ** 2 for at in range(4)]
    by_side = [sums[at] * scale(at, at ^ 1) for at in range(4)]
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

    def plain_size(self, length, share, limits):
        total = 0
        for names in combinations(self.columns, length):
            rules = 1
            for name in names:
                equalities = min(len(self.values(name)), int(1 / (limits["min_recall"] * share)))
                if length == 1 and not limits["paper"]:
                    repeated = sum(self.columns[name].count(value) >= 10 for value in self.values(name))
                    equalities = min(equalities + repeated, len(self.values(name)))
                rules *= equalities + (None in self.columns[name]) + 2 * len(self.cuts(name))
            total += rules
        return max(total, 1)

    def steps(self, name):
        """Its rows by value. Rare text values go together."""
        by_value = [self.where(value.__eq__, name) for value in self.values(name)]
        rare = [rows for rows in by_value if len(rows) < 10 and not self.cuts(name)]
        missing = self.rows.difference(*by_value)
        return [*(rows for rows in by_value if rows not in rare), frozenset().union(*rare), missing]


class Oracle:
    """The findings for one group."""

    def __init__(self, table, group, limits, plain):
        self.table, self.limits, self.plain = table, limits, plain
        self.members = frozenset(row for row in table.rows if table.labels[row] == group)
        self.share = Fraction(table.weight(self.members), table.weight(table.rows))
        self.best_precision = 0

    def rules(self, names):
        """Each rule on exactly these columns: its rows, its correction, and the rows of its shorter rules."""
        table, groups = self.table, len(set(self.table.labels))
        size = max(table.plain_size(k, self.share, self.limits) * 2**k for k in range(1, len(names) + 1))
        for conditions in product(*map(table.plain, names)):
            shorter = [
                frozenset.intersection(*own) for own in combinations(conditions, len(names) - 1) if own
            ]
            yield frozenset.intersection(*conditions), size * groups / Fraction(7, 10), frozenset(shorter)
        if not self.plain and len(names) < 3:
            family = table.intervals if len(names) == 1 else table.comparisons
            size = sum(len(family(*own)) for own in combinations(table.columns, len(names)))
            yield from ((fires, size * groups * 20, frozenset()) for fires in family(*names))

    def sides(self, rows):
        """Members and others, in weights and then in their squares."""
        return [
            self.table.weight(own, k) for k in (1, 2) for own in (rows & self.members, rows - self.members)
        ]

    def alone(self, name, tp):
        """The sides of the best rule on one column for so many members. A value may be taken in part."""
        steps = [own for own in map(self.sides, self.table.steps(name)) if own[0]]
        total = [0] * 4
        for step in sorted(steps, key=lambda own: (Fraction(own[1], own[0]), own[0])):
            taken = min(1, Fraction(tp - total[0], step[0]))
            total = [sum_ + taken * own for sum_, own in zip(total, step, strict=True)]
        return total

    def passes(self, inside, outside, factor):
        return p_value(inside[:2] + outside[:2], inside[2:] + outside[2:]) * factor < self.limits["alpha"]

    def beats_its_rivals(self, names, fires, factor, shorter):
        own = self.sides(fires)
        rivals = [(self.sides(rows), self.sides(rows - fires)) for rows in shorter]
        if len(names) > 1 and not shorter:
            rivals = [(self.alone(name, own[0]),) * 2 for name in names]
        return all(
            4 * own[0] * rival[1] > 5 * own[1] * rival[0] and self.passes(own, beside, factor)
            for rival, beside in rivals
        )

    def judged(self, names, fires, factor, shorter):
        """The grade and the verdict."""
        limits, inside, outside = self.limits, self.sides(fires), self.sides(self.table.rows - fires)
        (tp, fp), (fn, tn) = inside[:2], outside[:2]
        if not tp:
            return NONE, None
        recall, precision = Fraction(tp, tp + fn), Fraction(tp, tp + fp)
        strength = recall / Fraction(fp, fp + tn) if fp else inf
        enough = recall > limits["min_recall"]
        self.best_precision = max(self.best_precision, precision * enough)
        precise = precision > limits["min_precision"]
        proxy = enough and precise and Fraction(tp, tp + fp + fn + tn) > limits["min_coverage"]
        if limits["paper"]:
            return (STRONG, "proxy") if proxy else (NONE, None)
        if enough and strength > limits["min_strength"]:
            found = STRONG, "proxy" if proxy else "narrow" if precise else "concentrated"
        elif enough and strength > 2:
            found = WEAK, "weak"
        elif len(names) == 1 and strength > 20 and recall > Fraction(1, 100) and tp**2 >= 10 * inside[2]:
            found = GIVEAWAY, "giveaway"
        else:
            return NONE, None
        if not self.beats_its_rivals(names, fires, factor, shorter):
            return NONE, None
        if self.passes(inside, outside, factor):
            return found
        return (UNCONFIRMED, "unconfirmed") if proxy and found[0] == STRONG else (NONE, None)

    def rates(self, tp, fp):
        """Separation, and whether the strength passes 20."""
        members, others, *_ = self.sides(self.table.rows)
        recall, false_rate = Fraction(tp, members), Fraction(fp, others)
        return recall - false_rate, recall > 20 * false_rate

    def stands_beside(self, grade, tp, fp, simpler):
        if grade != STRONG or simpler[0] != STRONG or self.limits["paper"]:
            return grade < simpler[0]
        (separation, sure), (before, was_sure) = self.rates(tp, fp), self.rates(*simpler[1:])
        return separation - before >= Fraction(1, 10) or (sure and not was_sure)

    def findings(self, most):
        listed = {}
        for length in range(1, most + 1):
            for names in combinations(sorted(self.table.columns), length):
                subsets = [found for own, found in listed.items() if set(own) < set(names)]
                scored = [(NONE, 0, 0, 0, None)]
                for fires, factor, shorter in set(self.rules(names)):
                    tp, fp, *_ = self.sides(fires)
                    grade, verdict = self.judged(names, fires, factor, shorter)
                    if verdict and all(self.stands_beside(grade, tp, fp, own) for own in subsets):
                        scored.append((grade, self.share * (tp + fp) - tp, -tp, fp, verdict))
                grade, _, minus_tp, fp, verdict = min(own for own in scored if own[0] != GIVEAWAY)
                if verdict:
                    listed[names] = (grade, -minus_tp, fp)
                    yield names, verdict, -minus_tp, fp
                sure = grade == STRONG and self.rates(-minus_tp, fp)[1]
                if not sure and (giveaways := [own for own in scored if own[0] == GIVEAWAY]):
                    _, _, minus_tp, fp, verdict = min(giveaways)
                    yield names, verdict, -minus_tp, fp


def enumerate_findings(columns, protected, most, limits, plain=True, weights=None):
    """{(group, columns, verdict, tp, fp)}, and each group's best precision at the recall threshold."""
    table = Table(columns, protected, weights)
    oracles = {group: Oracle(table, group, limits, plain) for group in set(table.labels)}
    findings = {(group, *found) for group, oracle in oracles.items() for found in oracle.findings(most)}
    return findings, {group: oracle.best_precision for group, oracle in oracles.items()}
