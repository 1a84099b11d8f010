"""Runs the user's background knowledge in a process of its own, which may hang or halt without harm."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def main(job: dict[str, Any], folder: Path, save: Callable[[Any], None]) -> None:
    import janus_swi

    call = janus_swi.query_once
    call("use_module(File, [])", {"File": job["program"]})
    columns = [(column, way) for column, way in job["access"]]
    call(
        "findall(_Name-watched(_Way), member(_Name-_Way, Columns), _Watched),"
        "auditor_cells:declare_table(background, _Watched), auditor_cells:add_rows(background, 0, Count)",
        {"Columns": columns, "Count": job["rows"]},
    )
    for column, first, values, codes in job["cells"]:
        inputs = {"Name": column, "First": first, "Values": values, "Codes": codes}
        call("auditor_cells:add_cells(background, Name, First, Values, Codes)", inputs)
    if job["links"]:
        call("auditor_cells:declare_links(background, watched)")
    for link in job["links"]:
        inputs = dict(zip(("Step", "Table", "Sources", "Targets"), link, strict=True))
        call("auditor_cells:add_links(background, Step, Table, Sources, Targets)", inputs)
    save(call("auditor_background:derive(background, File, Result)", {"File": job["file"]})["Result"])
