"""The families of rules. Each says how many rules it has, takes its part of alpha, and counts them."""

from auditor.search.families.base import SearchedFamily
from auditor.search.families.comparisons import Comparisons
from auditor.search.families.plain import Intervals, Plain
from auditor.search.families.value_sets import ValueSets
from auditor.search.families.words import OnVocabularies, Words, WordSets

FAMILIES: tuple[type[SearchedFamily], ...] = (Plain, Intervals, Comparisons, ValueSets)
"""The plainest first. Their shares add up to ``OWN_SHARE``."""
WORD_FAMILIES: tuple[type[OnVocabularies], ...] = (Words, WordSets)
