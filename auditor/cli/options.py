"""Command-line flags made from the settings, so that the two cannot drift apart."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any, get_origin, get_type_hints

import typer

from auditor.settings.config import with_config
from auditor.settings.option import Options

Command = Callable[..., None]
_OUTPUT = "Output"
NO_VALUE = " "
"""The metavar of a switch. Without one, the help would suggest that it takes a value."""

TableArgument = Annotated[str, typer.Argument(metavar="TABLE", help="A file, or - for standard input.")]
JsonOption = Annotated[
    str | None,
    typer.Option("--json", metavar="FILE", help="Save the audit; - prints it.", rich_help_panel=_OUTPUT),
]
HtmlOption = Annotated[
    str | None, typer.Option("--html", metavar="FILE", help="Write the report.", rich_help_panel=_OUTPUT)
]
CsvOption = Annotated[
    str | None, typer.Option("--csv", metavar="FILE", help="Write the findings.", rich_help_panel=_OUTPUT)
]
FailOption = Annotated[
    bool,
    typer.Option(
        "--fail-on-proxy",
        metavar=NO_VALUE,
        help="Exit with 1 on a confirmed finding.",
        rich_help_panel=_OUTPUT,
    ),
]
BaselineOption = Annotated[
    str | None,
    typer.Option(
        "--baseline",
        metavar="AUDIT.json",
        help="Fail only on findings that it lacks.",
        rich_help_panel=_OUTPUT,
    ),
]
_ConfigOption = Annotated[
    str | None, typer.Option("--config", metavar="FILE.toml", help="Settings; flags override them.")
]


def with_settings(*kinds: type[Options], without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each setting, and ``--config``.

    The command takes ``**options`` and gets those that the user set, by flag or in the file. If it has
    a parameter ``config`` it also gets the file's path, which is an input that no output may replace.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters
        flags = {flag.name: flag for kind in kinds for flag in _flags(kind) if flag.name not in without}

        @wraps(command)
        def run(config: str | None, **values: Any) -> None:
            given = {name: value for name in flags if (value := values.pop(name)) not in (None, [])}
            for name, value in given.items():
                if value is True:
                    given[name] = not next(getattr(kind, name) for kind in kinds if hasattr(kind, name))
            options = {
                name: value
                for name, value in with_config(config, given, *kinds).items()
                if name not in without
            }
            command(**values, **options, **({"config": config} if "config" in own else {}))

        kept = [p for p in own.values() if p.kind != p.VAR_KEYWORD and p.name != "config"]
        parameters = [*kept, _parameter("config", _ConfigOption), *flags.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _flags(kind: type[Options]) -> Iterator[inspect.Parameter]:
    """Values arrive as text and are checked by ``Options.build``, as they are from Python and TOML."""
    hints = get_type_hints(kind)
    for spec in fields(kind):
        owner = next(base for base in kind.__mro__ if spec.name in inspect.get_annotations(base))
        flag, text, default = kind.flag(spec.name), spec.metadata["help"], spec.default
        shown = (
            " ".join(map(str, default))
            if isinstance(default, tuple)
            else ""
            if default is None
            else str(default)
        )
        value: Any = list[str] if get_origin(hints[spec.name]) is tuple else str
        if isinstance(default, bool):
            value, shown = bool, ""
            if default:
                flag, text = f"--no-{flag[2:]}", f"Do not {text[0].lower()}{text[1:]}"
        option = typer.Option(
            flag,
            metavar=(spec.metadata["metavar"] or NO_VALUE) + "..." * (value == list[str]),
            help=f"{text} Default: {shown}." if shown else text,
            show_default=False,
            rich_help_panel=(owner.__doc__ or "").splitlines()[0],
        )
        yield _parameter(spec.name, Annotated[value | None, option])


def _parameter(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
