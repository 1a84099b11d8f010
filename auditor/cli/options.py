"""Command-line flags made from the settings, so that the two cannot drift apart."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any, get_type_hints

import typer

from auditor.cli.outputs import NO_VALUE, Outputs
from auditor.settings.config import with_config
from auditor.settings.option import Options, Setting

Command = Callable[..., None]

TableArgument = Annotated[str, typer.Argument(metavar="TABLE", help="A file, or - for standard input.")]
_ConfigOption = Annotated[
    str | None, typer.Option("--config", metavar="FILE.toml", help="Settings; flags override them.")
]


def with_settings(*kinds: type[Options], without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each setting, and ``--config``.

    The command takes ``**options`` and gets those that the user set, by flag or in the file. A parameter
    ``outputs`` stands for a flag for each field of ``Outputs``. ``without`` names settings and such fields.
    """
    settings = {
        name: setting for kind in kinds for name, setting in kind.declared().items() if name not in without
    }

    def decorate(command: Command) -> Command:
        declared = inspect.signature(command).parameters
        fields = get_type_hints(Outputs, include_extras=True) if "outputs" in declared else {}
        outputs = {name: hint for name, hint in fields.items() if name not in (*without, "config")}

        @wraps(command)
        def run(config: str | None, **values: Any) -> None:
            given = {name: value for name in settings if (value := values.pop(name)) not in (None, [])}
            given |= {name: not settings[name].default for name, value in given.items() if value is True}
            merged = with_config(config, given, *kinds)
            options = {name: value for name, value in merged.items() if name not in without}
            if "outputs" in declared:
                values["outputs"] = Outputs(config=config, **{name: values.pop(name) for name in outputs})
            command(**values, **options)

        # Typer reads a command's flags from its signature.
        kept = [p for p in declared.values() if p.kind != p.VAR_KEYWORD and p.name != "outputs"]
        flags = outputs | {"config": _ConfigOption}
        flags |= {name: _annotation(setting) for name, setting in settings.items()}
        parameters = [*kept, *(_parameter(name, annotation) for name, annotation in flags.items())]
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
