"""Finding out whose rows they are, where no --id says so.

Twelve rows of one person are not twelve pieces of evidence about that person's group. But a first name or a
segregated postcode fixes the group just as an id does, and to take one for an id would hide a proxy. Counts
alone cannot always tell the two apart, so a column's name has the first word, and where only counts speak for
a column that was to be audited, the user is asked.
"""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from auditor.evidence.block import on_grid
from auditor.evidence.roles import People, Roles
from auditor.evidence.verdicts import Criteria
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Column
from auditor.table.dataset import Dataset
from auditor.table.table import Doubt, DoubtKind, Table, find
from auditor.wording import percent

_LEAST_SAMPLE = 10_000
_LEAST_PAIRS, _LEAST_PEOPLE = 8, 20
"""The values that must repeat: to judge by at all, and to judge without a name's help."""
_LEAST_ROWS_EACH = 1.2
_TIED, _FIXED, _PURE = 0.5, 0.95, 0.99
"""How alike the rows of one value are in some column, from 0 for strangers to 1."""
_BEYOND_CHANCE, _AS_BY_CHANCE = 10, 0.05
_PLACEHOLDERS, _LEAST_PLACEHOLDER_ROWS = 3, 50
"""So many of the commonest ids may stand for none, if one has these rows."""
_STEP = "Finding the people"

_PERSON = (
    "account|acct|applicant|borrower|candidate|client|cust|customer|defendant|emp|employee|individual|member|"
    "participant|patient|person|policyholder|respondent|staff|student|subject|user|worker"
)
_NAME_OF_AN_ID = re.compile(
    rf"(.* )?({_PERSON}) ?(id|key|no|nr|num|number|ref|uuid)|id ?({_PERSON})|mrn|ssn|email"
)
_NAME_OF_A_PERSON = re.compile(f"{_PERSON}|id|pid|uid")
"""Less sure: a ``subject`` may be taught, and a ``candidate`` voted for."""
_ALSO_THINGS = ("subject", "account", "acct")
_NAME_OF_A_TRAIT = re.compile(
    r"zip|post ?(al|code)|(first|given|fore|last|sur|family) ?name|neighbou?rhood|birth|occupation|"
    r"\b(first|given|fname|plz|tract|block|geoid|fips|area|district|ward|county|city|town|village|region|"
    r"state|country|street|school|college|job|title|dept|department|branch|store|product|language|dob)\b"
)


@dataclass(frozen=True)
class Repeats:
    """Rows that are equal in ``columns`` are one person. Without columns there is only a ``doubt``."""

    columns: tuple[str, ...]
    rows_each: float = 1
    is_id: bool = False
    """The one column is nothing but an id. Otherwise the columns are audited all the same."""
    doubt: Doubt | None = None


def find_repeats(dataset: Dataset, roles: Roles, settings: Settings, run: Run) -> Repeats | None:
    """Ignored columns are looked at too, since that is where ids are put."""
    if settings.id or settings.no_id or Criteria.of(settings).takes_rows_as_given:
        return None
    rows = dataset.info.rows
    # A sample that grows with the root of the table keeps enough pairs of rows of one person.
    table = dataset.sample(max(_LEAST_SAMPLE, int(30 * rows**0.5)), settings.seed, run)
    names = [c.name for c in dataset.info.columns if not c.derived_from and c.name not in roles.group_columns]
    sample = _Sample(table, roles, names, rows)
    keys = [
        _Key(table[name], sample)
        for name in names
        if name not in (roles.label, roles.prediction, roles.weight)
    ]
    # Rows that share a lookup's row mostly share a thing, such as a joint account.
    looked_up = {column.name for column in dataset.info.columns if column.table}
    keys = [
        key
        for key in keys
        if key.name not in looked_up or (key.is_named_as_person and "acc" not in key.name.lower())
    ]
    # The coarsest comes first: a customer before her accounts.
    keys = sorted((key for key in keys if key.fixes_a_group()), key=lambda k: (len(k.column.values), k.name))
    featured = {find(name, names) for name in settings.feature}
    for key in keys:
        if key.is_named_as_person:
            # Plain words under such a name may be a kind of customer, and a subject's codes those of courses.
            is_numbered = key.is_code and key.name.casefold() not in _ALSO_THINGS
            is_sure = key.is_named_as_id or is_numbered or key.name not in {*roles.candidates, *featured}
            doubt = None if is_sure else _question(key.name, "was taken for", "column")
            return Repeats((key.name,), sample.rows_each(key.codes), key.name not in featured, doubt)

    traits = [key for key in keys if key.is_named_as_trait]
    asked = None
    for key in sorted((key for key in keys if key not in traits), key=lambda key: not key.is_code):
        sizes = dataset.parts.reduce(partial(People.of, column=key.name, weights=None), run, _STEP).weights
        # Names and places differ in how common they are. The people of a panel fill equally many rows.
        even = bool(np.mean(sizes == np.median(sizes)) > 0.8)
        if not key.looks_like_a_person(even):
            continue
        audited = key.name in roles.candidates or key.name in featured
        says_no_more = any(key.follows_from(trait) for trait in traits)
        # Where nothing else is tied to it, to audit it can confirm no column but itself.
        may_be_a_proxy = audited and not (key.is_tied and (even or key.is_code or not key.is_text))
        if (even or not says_no_more) and not may_be_a_proxy:
            doubt = _question(key.name, "was taken for", "column") if audited else None
            is_id = (key.is_code or key.is_text) and key.name not in featured
            return Repeats((key.name,), sample.rows_each(key.codes), is_id, doubt)
        if key.is_code or not says_no_more:
            asked = asked or Repeats((), doubt=_question(key.name, "may be", "rows"))
    return sample.copies() or asked


def with_people(roles: Roles, columns: Sequence[str], dataset: Dataset, run: Run) -> Roles:
    """The roles in which rows that are equal in these columns are one person."""
    total, squares = roles.weight_totals if roles.weight else (dataset.info.rows, dataset.info.rows)

    def people_in(table: Table) -> People:
        weights = roles.weights(table)
        weights = None if weights is None else on_grid(weights, total)
        return People.of(table, columns[0], weights, tuple(columns[1:]))

    people = dataset.parts.reduce(people_in, run, _STEP)
    # An upper bound will do for the squares, and this one covers the rows that have no id.
    return replace(roles, people=people, weight_totals=(total, squares + float((people.weights**2).sum())))


def placeholders(roles: Roles, dataset: Dataset, run: Run) -> list[Doubt]:
    """An id such as 0 or "unknown" makes strangers one person, who then blunts every test."""
    people = roles.people
    if people is None or people.beside or len(people.ids) < _LEAST_PEOPLE:
        return []
    if roles.weight:
        people = dataset.parts.reduce(partial(People.of, column=people.column, weights=None), run, _STEP)
    rows = np.sort(people.weights)[::-1]
    others = rows[_PLACEHOLDERS:]
    squares = (others**2).sum() + dataset.info.rows - rows.sum()
    if rows[0] < max(_LEAST_PLACEHOLDER_ROWS, _BEYOND_CHANCE * others[0]) or rows[0] ** 2 < squares:
        return []
    share = percent(rows[0] / dataset.info.rows)
    text = f"one value of {people.column} fills {share} of the rows, as one person"
    way_out = "if it stands for no id, name it with --missing"
    return [Doubt(text, people.column, kind="group", way_out=way_out, asks=True)]


def _question(name: str, verb: str, kind: DoubtKind) -> Doubt:
    way_out = f"pass --id {shlex.quote(name)} if it is one, and --no-id if it is not"
    return Doubt(f"{name} {verb} a person's id", name, kind=kind, way_out=way_out, asks=True)


@dataclass(frozen=True)
class _Sample:
    """Some of ``table_rows`` rows. ``names`` are the user's columns but the protected ones."""

    table: Table
    roles: Roles
    names: Collection[str]
    table_rows: int

    @cached_property
    def groups(self) -> list[Array]:
        """For each protected column, each row's group, or -1."""
        targets = [target for target in self.roles.targets if len(target.attributes) == 1]
        known = [_or_missing(target.labels(self.table), len(target.groups)) for target in targets]
        return known + [_or_missing(one.likeliest(self.table), len(one.groups)) for one in self.roles.chances]

    def rows_each(self, key: Array) -> float:
        """An estimate of the rows of the whole table that share a row's key."""
        sizes = np.bincount(key[key >= 0]).astype(float)
        share_sampled = max(1, len(key) - 1) / max(1, self.table_rows - 1)
        return float(1 + (sizes * (sizes - 1)).sum() / max(1, sizes.sum()) / share_sampled)

    def copies(self) -> Repeats | None:
        """Whether whole rows are copies of each other.

        Ordinary rows are often equal by chance, so only the most unusual quarter of the rows is judged.
        """
        # A column that never repeats may be a row number, which a copy would have got anew.
        columns = [c for c in map(self.table.__getitem__, self.names) if c.counts[:-1].max(initial=0) > 1]
        unique = (_Key(self.table[name], self) for name in self.names if self.table[name] not in columns)
        if any(
            key.is_text
            and len(key.column.values) > self.table.rows / 2
            and (not key.is_code or " " in key.column.values[0])
            for key in unique
        ):
            return None  # Each row has its own name or text, which no copy would.
        columns.sort(key=lambda column: (len(column.values), column.name))
        if not columns or self.rows_each(_kinds_of_row(columns)) < _LEAST_ROWS_EACH:
            return None
        key, chance = np.zeros(self.table.rows, dtype=np.int64), np.ones(self.table.rows)
        for column in columns:
            finer = pd.factorize(key * len(column.counts) + column.codes)[0]
            # A column that follows from the earlier ones makes equal rows no less likely.
            if finer.max() > key.max():
                key, chance = finer, chance * column.counts[column.codes] / self.table.rows
        unusual = chance <= np.quantile(chance, 0.25)
        key = np.where(unusual, key, -1)
        rows_each = self.rows_each(key)
        by_chance = chance[unusual].mean() * self.table_rows / rows_each
        if rows_each < _LEAST_ROWS_EACH or min(1, rows_each - 1) < _BEYOND_CHANCE * by_chance:
            return None
        # Columns that go together make a few kinds of row very common. Copying spreads over many.
        others_alike = np.bincount(key[unusual])[key[unusual]] - 1
        is_spread = np.mean(others_alike > 0) >= min(1, others_alike.mean()) / 3
        pairs = _pairs(key)
        same_group = _repeated(key) >= _LEAST_PAIRS and any(_kappa(g, pairs) >= _FIXED for g in self.groups)
        if not (is_spread and same_group) or any(_is_free(column, columns) for column in columns):
            return None
        return Repeats((*(column.name for column in columns), *self.roles.protected), rows_each)


class _Key:
    """A column of the sample that may say whose row it is."""

    def __init__(self, column: Column, sample: _Sample) -> None:
        self.column, self.sample = column, sample
        self.name, self.is_text = column.name, column.kind == "text"
        words = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|[\W_]+", " ", column.name).lower().strip()
        self.is_named_as_id = bool(_NAME_OF_AN_ID.fullmatch(words))
        self.is_named_as_person = self.is_named_as_id or bool(_NAME_OF_A_PERSON.fullmatch(words))
        self.is_named_as_trait = bool(_NAME_OF_A_TRAIT.search(words))

    @cached_property
    def codes(self) -> Array:
        return _or_missing(self.column.codes, len(self.column.values))

    @cached_property
    def pairs(self) -> Array:
        return _pairs(self.codes)

    @cached_property
    def groups(self) -> Array:
        """Of the protected column that it comes closest to fixing."""
        return max(self.sample.groups, key=lambda groups: _kappa(groups, self.pairs))

    @cached_property
    def is_code(self) -> bool:
        """Text with digits in it, or whole numbers that leave few gaps or are too long for amounts."""
        values = self.column.values
        if self.is_text:
            return 2 * sum(any(map(str.isdigit, value)) for value in values) > len(values)
        is_whole = self.column.kind == "number" and bool(np.all(values == np.floor(values)))
        is_serial = is_whole and np.median(np.diff(values)) <= self.sample.table_rows / self.sample.table.rows
        return bool(is_serial or (is_whole and np.median(values) >= 10**6))

    def fixes_a_group(self) -> bool:
        """Only then do its repeats pass for evidence about a group."""
        at_stake = self.name in self.sample.roles.candidates and not self.is_named_as_person
        least, purity = _LEAST_PEOPLE, _PURE if at_stake else _FIXED
        if self.is_named_as_id:
            least, purity = _LEAST_PAIRS, _TIED
        if np.count_nonzero(self.column.counts[:-1] > 1) < least:
            return False
        is_pure = _kappa(self.groups, self.pairs) >= purity
        return is_pure and self.sample.rows_each(self.codes) >= _LEAST_ROWS_EACH

    def follows_from(self, other: "_Key") -> bool:
        return _kappa(self.codes, other.pairs) >= _PURE

    @cached_property
    def likeness(self) -> Array:
        others = (self.sample.table[name] for name in self.sample.names if name != self.name)
        return np.array([self._likeness(column) for column in others])

    @property
    def is_tied(self) -> bool:
        """A person's rows are alike in more than their group, which is what lets noise be confirmed."""
        return bool((self.likeness >= _TIED).any())

    def looks_like_a_person(self, even: bool) -> bool:
        if self._has_bands(self.groups):  # Ids may be issued group by group, but so are years of birth.
            return even and self.is_tied
        return even or (self.is_tied if self.is_code else bool((self.likeness >= _FIXED).sum() >= 2))

    def _likeness(self, column: Column) -> float:
        """How much more alike two rows of one value are than two rows of one group."""
        codes = _or_missing(column.codes, len(column.values))
        if self._has_bands(codes):
            return 0  # It follows from the value, as a city does from a range of postcodes.
        first, second = self.pairs
        strangers = second.copy()
        groups = self.groups[second]
        by_group = np.argsort(groups, kind="stable")
        strangers[by_group] = second[np.lexsort((np.random.default_rng(0).random(len(second)), groups))]
        ranks = column.counts.cumsum()[column.codes].astype(float)

        def distance(others: Array) -> float:
            gaps = ranks[first] - ranks[others]
            return float(np.mean(gaps**2 if column.ordered else gaps != 0))

        apart = distance(strangers)
        return 1 - distance(second) / apart if apart else 0

    def _has_bands(self, codes: Array) -> bool:
        """Whether a few values take turns along this ordered column, as age bands do along years of birth."""
        known = (self.codes >= 0) & (codes >= 0)
        in_order = codes[known][np.lexsort((codes[known], self.codes[known]))]
        values = len(np.unique(in_order))
        is_few = 2 * values <= len(self.column.values)
        return bool(not self.is_text and is_few and np.count_nonzero(np.diff(in_order)) < 1.5 * values)


def _kinds_of_row(columns: Sequence[Column]) -> Array:
    """A number that rows share if they are equal in all of these."""
    mixed = np.zeros(len(columns[0].codes), dtype=np.uint64)
    for column in columns:
        mixed = mixed * np.uint64(1_000_003) + column.codes
    return np.asarray(pd.factorize(mixed)[0])


def _is_free(column: Column, columns: Sequence[Column]) -> bool:
    """Rows that are equal in the other columns agree in this one by chance alone. Copies agree in all."""
    others = [other for other in columns if other is not column]
    if not others or column.counts.max() > _FIXED * len(column.codes):
        return False  # One that hardly varies cannot tell.
    return _kappa(column.codes.astype(np.intp), _pairs(_kinds_of_row(others))) < _AS_BY_CHANCE


def _or_missing(codes: Array, missing: int) -> Array:
    return np.where(codes == missing, -1, codes.astype(np.intp))


def _repeated(key: Array) -> int:
    return int(np.count_nonzero(np.bincount(key[key >= 0]) > 1))


def _pairs(key: Array) -> Array:
    """Two lines of positions: each row that has a key, beside the last row with the same one."""
    rows = np.flatnonzero(key >= 0)
    last = np.zeros(key.max() + 1, dtype=np.intp)
    np.maximum.at(last, key[rows], rows)
    rows = rows[last[key[rows]] != rows]
    return np.stack([rows, last[key[rows]]])


def _kappa(codes: Array, pairs: Array) -> float:
    """Cohen's: 1 if the two rows of each pair are equal here, and 0 if only as often as any two are."""
    first, second = codes[pairs]
    known = (first >= 0) & (second >= 0)
    if np.count_nonzero(known) < _LEAST_PAIRS:
        return 0
    rows = np.bincount(codes + 1)[1:]
    by_chance = ((rows / rows.sum()) ** 2).sum()
    return (
        float((np.mean(first[known] == second[known]) - by_chance) / (1 - by_chance)) if by_chance < 1 else 0
    )
