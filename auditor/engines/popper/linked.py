"""Related tables as a task for Popper, and its clauses back as rules."""

import numpy as np

from auditor.engines.logic.linked import LinkedSample, conditions_on
from auditor.engines.logic.names import Names, slug, spell
from auditor.engines.popper.encoding import Follow, Program
from auditor.engines.popper.translate import Clause
from auditor.evidence.space import Space
from auditor.language.condition import Condition
from auditor.language.rule import Rule
from auditor.settings import Settings

_WORDS = {"=": "is", "<": "below", ">": "above", "missing": "is_missing"}


def linked_program(sample: LinkedSample, group: int, space: Space, settings: Settings) -> Program:
    """A condition is one literal here. At three each, a clause would be too long for Popper to reach."""
    head, steps = sample.target.groups[group], sample.path.steps
    program, names = Program(sample, head), Names(["row"])
    sorts = ["row", *(names.give(step, slug(step.table) or "table") for step in steps)]
    wish = f"in_{slug(head.protected)}_{spell(head.label)}_by_{slug(sample.path.name)}"
    program.head(wish, ["row"], len(sorts), len(steps) + settings.max_columns)
    program.bias.append("% A clause is about related rows, and one of each table.")
    program.bias.append(f":- clause(C), #count{{V : var_type(C,V,{sorts[1]})}} = 0.")
    program.bias += [f":- clause(C), #count{{V : var_type(C,V,{sort})}} > 1." for sort in sorts[1:]]
    for depth, step in enumerate(steps, 1):
        pairs = zip(*sample.hanging.links[step], strict=True)
        program.predicate(f"to_{sorts[depth]}", Follow(step.name), sorts[depth - 1 : depth + 1], pairs)
    for relation in sample.relations(group, space, settings):
        depth = sample.depth(relation.column)
        for condition in conditions_on(relation):
            holds = condition.mask(sample.table(depth))
            wish = "_".join([slug(relation.column), _WORDS[condition.op], *map(spell, condition.values)])
            rows = np.flatnonzero(holds)[:, None] + relation.first_row
            program.predicate(wish, condition, [sorts[depth]], () if holds.all() else rows)
    program.add_examples(group, settings)
    return program


def linked_rule(clause: Clause, program: Program, settings: Settings) -> Rule | None:
    """The bias allows one row of each table, so a clause's conditions say all but that a link must exist."""
    sample, meanings = program.sample, [program.meanings.get(name) for name, _ in clause[1]]
    assert isinstance(sample, LinkedSample) and program.group is not None
    conditions = [meaning for meaning in meanings if isinstance(meaning, Condition)]
    depth = sum(isinstance(meaning, Follow) for meaning in meanings)
    if not depth or max((sample.depth(own.column) for own in conditions), default=0) > depth:
        return None
    return sample.rule(conditions, sample.target.groups.index(program.group), settings, depth)
