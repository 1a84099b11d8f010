"""A program written against the released names, arguments and flags keeps working.

``surface-1.json`` is what the first release offered. Anything may be added to the product, and nothing
in that file may be removed, renamed or reordered. Never regenerate it. It leaves out the few methods
that take an internal type, which no outside program could call.
"""

import inspect
import json
from contextlib import suppress
from pathlib import Path
from typing import get_args, get_type_hints

import pytest
import typer

import auditor
from auditor.cli import app

RELEASED = json.loads((Path(__file__).parent / "surface-1.json").read_text())


def ours(thing):
    return getattr(thing, "__module__", "").startswith("auditor")


def parameters(function):
    """``name`` or ``name=default`` for each parameter, by the way in which it can be passed."""
    found = {"positional": [], "keyword": [], "more keywords": False}
    for parameter in inspect.signature(function).parameters.values():
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        if parameter.kind is parameter.VAR_KEYWORD:
            found["more keywords"] = True
        elif parameter.kind is parameter.KEYWORD_ONLY:
            found["keyword"].append(parameter.name + default)
        elif parameter.kind is not parameter.VAR_POSITIONAL and parameter.name != "self":
            found["positional"].append(parameter.name + default)
    return found


def attributes(kind):
    declared = {name for base in kind.__mro__ for name in inspect.get_annotations(base)}
    return declared | set(dir(kind))


def classes_in(hint):
    inner = [kind for part in get_args(hint) for kind in classes_in(part)]
    return [hint] if inspect.isclass(hint) and ours(hint) else inner


def hint_of(owner, name):
    """The type of an attribute, or what a function returns."""
    if name in getattr(owner, "model_fields", ()):
        return owner.model_fields[name].annotation
    member = getattr(owner, name, None)
    member = member.fget if isinstance(member, property) else member
    return get_type_hints(member)["return"] if inspect.isfunction(member) else get_type_hints(owner)[name]


def resolve(path):
    """The public object at a dotted path. Past an attribute or a call, the path follows its type."""
    first, *others = path.split(".")
    owner, name = auditor, first
    for following in others:
        member = getattr(owner, name, None)
        is_namespace = inspect.isclass(member) or inspect.ismodule(member)
        owner, name = member if is_namespace else classes_in(hint_of(owner, name))[0], following
    return owner, name


def flags(command):
    """What each flag takes, and the arguments in their order."""
    found = {"arguments": [], "flags": {}, "required": []}
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            found["arguments"].append(parameter.name if parameter.required else f"[{parameter.name}]")
            continue
        takes = "nothing" if parameter.is_flag else "values" if parameter.multiple else "a value"
        found["flags"] |= dict.fromkeys([*parameter.opts, *parameter.secondary_opts], takes)
        found["required"] += parameter.opts if parameter.required else []
    return found


def test_no_name_has_left_the_package():
    assert set(RELEASED["names"]) - set(auditor.__all__) == set()


@pytest.mark.parametrize("path", RELEASED["attributes"])
def test_attributes_stay(path):
    owner, _ = resolve(f"{path}.any")
    assert set(RELEASED["attributes"][path].split()) - attributes(owner) == set()


@pytest.mark.parametrize("name", RELEASED["bases"])
def test_base_classes_stay(name):
    assert set(RELEASED["bases"][name]) <= {base.__name__ for base in getattr(auditor, name).__mro__}


@pytest.mark.parametrize("path", RELEASED["calls"])
def test_calls_keep_their_parameters_order_and_defaults(path):
    old, new = RELEASED["calls"][path], parameters(getattr(*resolve(path)))
    offered = new["positional"] + new["keyword"]

    def in_old_terms(parameter):
        """A parameter that was required may gain a default."""
        name = parameter.partition("=")[0]
        return name if name in old["positional"] + old["keyword"] else parameter

    assert list(map(in_old_terms, new["positional"][: len(old["positional"])])) == old["positional"]
    assert set(old["keyword"]) <= set(map(in_old_terms, offered))
    assert {own for own in offered if "=" not in own} <= {*old["positional"], *old["keyword"]}
    assert new["more keywords"] or not old["more keywords"]


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_commands_keep_their_arguments_and_flags(name):
    program = typer.main.get_command(app)
    old, new = RELEASED["commands"][name], flags(program.commands[name] if name else program)
    kept, added = new["arguments"][: len(old["arguments"])], new["arguments"][len(old["arguments"]) :]
    assert [own.strip("[]") for own in kept] == old["arguments"]
    assert all(own.startswith("[") for own in added)
    assert set(new["required"]) <= set(old["required"])
    # A flag that took one value may come to repeat.
    allowed = {"nothing": ["nothing"], "a value": ["a value", "values"], "values": ["values"]}
    assert [
        flag for flag, takes in old["flags"].items() if new["flags"].get(flag) not in allowed[takes]
    ] == []


def test_every_option_keyword_of_an_audit_is_taken(staff):
    """Each is passed at its released default, which must stay a valid value."""
    options = {**RELEASED["options"]["audit"], "protected": ["sex"], "leakage": False}
    found = auditor.discover(staff, **options)
    finding = found.findings[0]
    assert auditor.audit(staff, **options).remedy.drop
    assert auditor.check(staff, finding, **options).findings[0].tp == finding.tp
    assert auditor.inspect(staff, **options).rows == 600
    assert len(auditor.encode(staff, **options)) == 2
    assert "nurse" in auditor.to_prolog(found, staff, **options)
    assert finding.rule.mask(staff, **options).sum() == finding.tp + finding.fp
    rows = [len(select(staff, **options)) for select in (finding.hits, finding.misses, finding.errors)]
    assert rows == [finding.tp, finding.fn, finding.fp]
    with suppress(auditor.MissingDependencyError), auditor.PrologSession(staff, found, **options) as session:
        assert session.query("finding(0, _, _)")


def test_every_option_keyword_of_training_is_taken(staff):
    options = {**RELEASED["options"]["audit"], **RELEASED["options"]["train"], "protected": ["sex"]}
    # Keywords are checked before the label is missed, so nothing has to be trained.
    with pytest.raises(auditor.InputError, match="--label"):
        auditor.train(staff, **options)
