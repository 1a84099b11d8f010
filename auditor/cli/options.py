"""Command-line flags made from the settings, so that the two cannot drift apart."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any

import typer

from auditor.settings.config import with_config
from auditor.settings.option import Options, Setting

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
OutcomesCsvOption = Annotated[
    str | None,
    typer.Option("--outcomes-csv", metavar="FILE", help="Write outcomes by group.", rich_help_panel=_OUTPUT),
]
FullOption = Annotated[
    bool,
    typer.Option(
        "--full", metavar=NO_VALUE, help="Print everything, not one screen.", rich_help_panel=_OUTPUT
    ),
]
FailOption = Annotated[
    bool,
    typer.Option(
        "--fail-on-proxy",
        metavar=NO_VALUE,
        help="Exit with 1 on a confirmed finding that is not justified.",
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
DecisionsOption = Annotated[
    str | None,
    typer.Option(
        "--decisions", metavar="FILE.toml", help="What you decided to keep, drop or watch, and why."
    ),
]
StarterOption = Annotated[
    str | None,
    typer.Option(
        "--write-decisions",
        metavar="FILE.toml",
        help="Write what is open as a new file, to fill in.",
        rich_help_panel=_OUTPUT,
    ),
]
_ConfigOption = Annotated[
    str | None, typer.Option("--config", metavar="FILE.toml", help="Settings; flags override them.")
]


def with_settings(*kinds: type[Options], without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each setting, and ``--config``.

    The command takes ``**options`` and gets those that the user set, by flag or in the file. If it has
    a parameter ``config`` it also gets the file's path, which is an input that no output may replace.
    """
    settings = {
        name: setting for kind in kinds for name, setting in kind.declared().items() if name not in without
    }

    def decorate(command: Command) -> Command:
        declared = inspect.signature(command).parameters

        @wraps(command)
        def run(config: str | None, **values: Any) -> None:
            given = {name: value for name in settings if (value := values.pop(name)) not in (None, [])}
            given |= {name: not settings[name].default for name, value in given.items() if value is True}
            merged = with_config(config, given, *kinds)
            options = {name: value for name, value in merged.items() if name not in without}
            if "config" in declared:
                values["config"] = config
            command(**values, **options)

        # Typer reads a command's flags from its signature.
        kept = [p for p in declared.values() if p.kind != p.VAR_KEYWORD and p.name != "config"]
        flags = [_parameter(name, _annotation(setting)) for name, setting in settings.items()]
        parameters = [*kept, _parameter("config", _ConfigOption), *flags]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _annotation(setting: Setting) -> Any:
    """Values arrive as text and are checked by ``Options.build``, as they are from Python and TOML."""
    flag, text, metavar = setting.flag, setting.help, setting.metavar or NO_VALUE
    takes: Any = str
    if isinstance(setting.default, bool):
        takes = bool
        if setting.default:
            flag, text = setting.off_flag, f"Do not {text[0].lower()}{text[1:]}"
    elif setting.repeats:
        takes, metavar = list[str], metavar + "..."
        if setting.default:
            text += f" Default: {' '.join(map(str, setting.default))}."
    elif setting.default is not None:
        text += f" Default: {setting.default}."
    option = typer.Option(
        flag, metavar=metavar, help=text, show_default=False, rich_help_panel=setting.heading
    )
    return Annotated[takes | None, option]


def _parameter(name: str, annotation: Any) -> inspect.Parameter:
    """A flag that is left out arrives as None, so that it cannot override the file or a saved audit."""
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
