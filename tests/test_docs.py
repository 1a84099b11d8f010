"""The manual's examples run, and the output that it shows is real."""

import inspect
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest

import auditor
from auditor.api.training import AllSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "".join(page.read_text() for page in PAGES)
SLOW = {"README.md", "api.md", "linked.md", "logic.md", "monitor.md", "training.md"}
WITH_EXAMPLES = [
    pytest.param(page, id=page.name, marks=pytest.mark.slow if page.name in SLOW else ())
    for page in PAGES
    if re.search("```(python|console)", page.read_text())
]


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples(page, command, tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path / "datasets"):
        shutil.copytree(
            ROOT / "datasets", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.py", "__*")
        )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    names = {}
    for language, code in re.findall(r"```(python|console|toml)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            try:
                exec(compile(code, str(page), "exec"), names)
            except auditor.MissingDependencyError as missing:
                pytest.skip(str(missing))
        elif language == "toml":
            Path("example.toml").write_text(code)
            assert auditor.inspect("adult.csv.gz", config="example.toml").rows == 48842
        else:
            for line, shown in re.findall(
                r"^\$ auditor (.*)\n((?:[^$].*\n)*)", code.replace("\\\n", ""), re.MULTILINE
            ):
                done = command(*shlex.split(line))
                assert done.status == ("The gate failed" in shown), (line, done.err)
                printed = " ".join((done.err + done.out).split())
                for part in re.split(r"^ *\.\.\.$", shown, flags=re.MULTILINE):
                    assert " ".join(part.split()) in printed


@pytest.mark.parametrize(
    "name", ["discover", "audit", "check", "monitor", "inspect", "encode", "train", "ProxyDropper"]
)
def test_the_example_in_a_docstring_runs(name):
    _, example = inspect.getdoc(getattr(auditor, name)).split("Example::\n")
    try:
        exec(textwrap.dedent(example), {"auditor": auditor})
    except auditor.MissingDependencyError as missing:
        pytest.skip(str(missing))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_every_setting_and_public_name_is_in_the_manual():
    flags = [setting.flag.removeprefix("--") for setting in AllSettings.declared().values()]
    assert [flag for flag in flags if f"-{flag}" not in MANUAL] == []
    assert [name for name in auditor.__all__ if name not in MANUAL] == []
