"""How a label or a model's decisions differ between groups, and where a rule fires."""

from auditor.remedy.outcomes.comparing import by_group
from auditor.remedy.outcomes.effects import with_effects
from auditor.remedy.outcomes.reading import cut_scores, read_outcomes

__all__ = ["by_group", "cut_scores", "read_outcomes", "with_effects"]
