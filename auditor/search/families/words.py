"""Rules on the words and options of a column: each alone, and sets of them that are tested on held-out rows.

Only the commonest words are candidates. These families count all the others without making columns of them.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np

from auditor.evidence.block import ROWS, Block, confusion_with_held_out, held_out_rows
from auditor.evidence.counts import Counts, p_value_of
from auditor.evidence.space import ColumnSpace, Family
from auditor.evidence.survey import Survey
from auditor.evidence.validate import Proposal, judge
from auditor.evidence.verdicts import Criteria, Grade
from auditor.language.condition import Condition
from auditor.language.formula import YES
from auditor.language.formulas.splitting import index_of
from auditor.language.formulas.words import Has
from auditor.language.rule import Rule
from auditor.language.vocabulary import LEAST_ROWS, ONE_IN, Vocabulary
from auditor.runtime import Run
from auditor.search.families.base import ActiveSearch, SearchedFamily
from auditor.search.families.value_sets import best_sets, strengths
from auditor.settings import Settings
from auditor.table.column import Array, Mask
from auditor.table.table import RARE, Doubt
from auditor.wording import series

_FLOORS = (4, 2, 1, 2 / 3)
"""Each word of a set is this many times as strong as --min-strength."""
_LEAST_ROWS = (50, RARE, LEAST_ROWS)
"""And it has so many rows: in long texts, rare words that are strong by chance would drown the real ones."""
_TELLING = 96
"""Words of one column that may join the candidates for leakage, over all groups."""


class OnVocabularies(SearchedFamily):
    def __init__(
        self,
        vocabularies: Sequence[Vocabulary],
        columns: Mapping[str, ColumnSpace],
        groups: int,
        settings: Settings,
    ) -> None:
        super().__init__(columns, {}, groups, settings)
        self.vocabularies, self.lengths = vocabularies, range(1, 2 if vocabularies else 1)

    @property
    def on_own_columns(self) -> Family:
        return self

    def factor_on(self, columns: Sequence[str], base_rate: float) -> float:
        return self.factor(1, base_rate)

    def searched(self, search: ActiveSearch) -> list[Vocabulary]:
        columns = search.survey.roles.sources_of(search.columns)
        return [vocabulary for vocabulary in self.vocabularies if vocabulary.column in columns]


class Words(OnVocabularies):
    share = 0.03
    beyond_candidates = True

    def size(self, length: int, base_rate: float) -> int:
        return sum(len(vocabulary.common) for vocabulary in self.vocabularies)

    def holds(self, rule: Rule) -> bool:
        first, *others = rule.conditions
        has = first.formula
        if others or first.value != YES or not isinstance(has, Has) or len(has.items) > 1:
            return False
        matching = (v for v in self.vocabularies if (v.column, v.unit) == (has.column, has.unit))
        return any(has.items[0] in vocabulary.common for vocabulary in matching)

    def in_words(self) -> list[str]:
        searched = [vocabulary for vocabulary in self.vocabularies if len(vocabulary.common)]
        if not searched:
            return []
        units = series(sorted({vocabulary.unit for vocabulary in searched}), "or")
        return [f"any one {units} that {max(RARE, searched[0].least_rows):,} rows have"]

    def resembles(self, rule: Rule) -> bool:
        return any(isinstance(formula, Has) for formula in rule.formulas)

    def count_inside(self, search: ActiveSearch) -> None:
        for vocabulary in self.searched(search):
            search.run.check()
            self._count_items(search, vocabulary)

    def _count_items(self, search: ActiveSearch, vocabulary: Vocabulary) -> None:
        # The plain rules have those that are candidates.
        taken = {
            item
            for formula in search.survey.roles.formulas
            for item in formula.quoted
            if formula == vocabulary.question(item)
        }
        items = [item for item in vocabulary.common if item not in taken]
        if items:
            counts = search.survey.blocks.reduce(
                partial(_count, vocabulary, items, None), search.run, "Counting words"
            )
            whole = [((vocabulary.column,), slice(0, len(items)))]
            search.screen.examine_list(
                search.groups, self, counts, whole, lambda at: _having(vocabulary, [items[at]])
            )


class WordSets(OnVocabularies):
    share = 0.01
    complete = False

    def size(self, length: int, base_rate: float) -> int:
        return len(_FLOORS) * len(_LEAST_ROWS) * len(self.vocabularies)

    def holds(self, rule: Rule) -> bool:
        """As with value sets, none is in the family by its form."""
        return False

    def in_words(self) -> list[str]:
        return list(dict.fromkeys(f"sets of {vocabulary.unit}s" for vocabulary in self.vocabularies))

    def count_inside(self, search: ActiveSearch) -> None:
        """Two passes for all columns: the halves follow from every cell of a row, so each reads them all."""
        survey, seed, step = search.survey, self.settings.seed, "Trying sets of words"
        vocabularies = self.searched(search)
        if not vocabularies:
            return
        search.run.check()

        def choosing(block: Block) -> list[Array]:
            rows = ~held_out_rows(block, seed)
            counts = [_count(vocabulary, vocabulary.items, rows, block)[ROWS] for vocabulary in vocabularies]
            return [block.count([rows])[ROWS, 0], *counts]

        totals, *by_column = survey.blocks.reduce(choosing, search.run, step)
        rules = [
            (group, self._nested(search, vocabulary, group, by_item, totals))
            for vocabulary, by_item in zip(vocabularies, by_column, strict=True)
            for group in search.groups
        ]
        listed = [rule for _, nested in rules for rule in nested]
        if not listed:
            return
        search.run.check()
        counts = survey.blocks.reduce(partial(confusion_with_held_out, listed, seed), search.run, step)
        by_rule = dict(zip(listed, counts, strict=True))
        for group, nested in rules:
            factor, judged = self.factor(1, survey.base_rates[group]), []
            for rule in nested:
                whole, held_out = map(Counts.of, by_rule[rule])
                judged.append(judge(Proposal(rule, "complete"), whole, (), factor, self.settings, held_out))
            for best in best_sets([one for one in judged if one.grade != Grade.NONE]):
                proposal = Proposal(best.rule, "complete", None, best.held_out, best.counts, self)
                search.screen.keep(proposal, group, best.grade)

    def _nested(
        self, search: ActiveSearch, vocabulary: Vocabulary, group: int, by_item: Array, totals: Array
    ) -> list[Rule]:
        """The sets to try for one group, the shortest first, from the counts of the rows that choose."""
        peers = search.survey.peers[group]
        strength = strengths(
            *(_sides(sums[..., group], sums[..., peers].sum(axis=-1)) for sums in (by_item, totals))
        )
        # A long set is told by its first few words, so those come first that most members have.
        order = np.argsort(-by_item[:, group], kind="stable")
        items, strength, rows = vocabulary.items[order], strength[order], vocabulary.rows[order]
        sets = {
            tuple(items[(strength > max(1, floor * self.settings.min_strength)) & (rows >= least)])
            for floor, least in product(_FLOORS, _LEAST_ROWS)
        }
        head = search.survey.roles.groups[group]
        return [
            Rule(_having(vocabulary, items), head)
            for items in sorted(sets, key=lambda words: (len(words), words))
            if len(items) > 1
        ]


def untried_words(survey: Survey, vocabularies: Sequence[Vocabulary], settings: Settings) -> Iterator[Doubt]:
    """In a very large table a word needs more rows to be listed than it takes to give a small group away."""
    sizes = (rows for at, rows in enumerate(survey.totals[ROWS]) if survey.testable(at, settings.alpha))
    long_tailed = [
        vocabulary for vocabulary in vocabularies if vocabulary.unlisted and vocabulary.least_rows > RARE
    ]
    enough = Criteria.of(settings).least_recall(1) * min(sizes, default=np.inf) if long_tailed else np.inf
    for one in long_tailed:
        if one.least_rows > enough:
            text = f"{one.unit}s of {one.column} that fewer than {one.least_rows:,} rows have were not tried"
            way_out = f"audit a sample of {RARE * ONE_IN:,} rows that keeps small groups whole, with --weight"
            yield Doubt(text, one.column, kind="rule", way_out=way_out)


def telling_words(survey: Survey, vocabulary: Vocabulary, alpha: float, run: Run) -> list[Has]:
    """For each group, the words that go with it most clearly, among those that pass the corrected test."""
    items = vocabulary.common
    hits = survey.blocks.reduce(partial(_count, vocabulary, items, None), run, "Counting words")[:2]
    level = alpha / (max(1, len(items)) * len(survey.peers) / Words.share)
    words = []
    for group, peers in enumerate(survey.peers):
        tp, fired = hits[:, :, group], hits[:, :, peers].sum(axis=2)
        members, everyone = (sums[: len(tp), group, None] for sums in (survey.totals, survey.everyone))
        cells = np.stack([tp, fired - tp, members - tp, everyone - members - fired + tp], axis=1)
        excess = (tp[0] - fired[0] * survey.base_rates[group]) / np.sqrt(np.maximum(fired[0], 1e-9))
        clearest = np.argsort(-excess, kind="stable")[: max(4, _TELLING // len(survey.peers))]
        words += [vocabulary.question(items[at]) for at in clearest if p_value_of(cells[:, :, at]) < level]
    return words


def _sides(members: Array, everyone: Array) -> Array:
    return np.stack([members, everyone - members], axis=-1)


def _having(vocabulary: Vocabulary, items: Sequence[str]) -> tuple[Condition, ...]:
    return (Condition(vocabulary.question(*items).name, "=", YES),)


def _count(vocabulary: Vocabulary, items: Sequence[str] | Array, only: Mask | None, block: Block) -> Array:
    """Counts by measure, item and group."""
    from scipy import sparse

    column = block.table[vocabulary.column]
    matrix = index_of(column, vocabulary.unit).of(items)
    rows = np.flatnonzero(~column.missing if only is None else only & ~column.missing)
    layers = []
    for measure in block.measures:
        weights, by_target = np.ones(len(rows)) if measure is None else measure[rows], []
        for labels, target in zip(block.labels, block.roles.targets, strict=True):
            shape = (len(column.values), len(target.groups) + 1)
            by_value = sparse.csr_array((weights, (column.codes[rows], labels[rows])), shape)
            by_target.append((matrix.T @ by_value).toarray()[:, :-1])
        layers.append(np.concatenate(by_target, axis=1))
    return np.stack(layers)
