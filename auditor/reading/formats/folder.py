"""The files of a Parquet dataset, and the columns that the names of its folders hold."""

from pathlib import Path
from urllib.parse import unquote

from auditor.errors import InputError

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_VERSIONED = {
    "_delta_log": ("a Delta Lake", "deltalake.DeltaTable(path).to_pyarrow_table()"),
    "metadata/*.metadata.json*": ("an Iceberg", "PyIceberg's table.scan().to_arrow()"),
    ".hoodie": ("a Hudi", "a snapshot query in Spark"),
}
"""What gives such a table away, its name, and how to get its rows."""


def members(root: Path) -> list[Path]:
    """The data files. A linked folder or file counts, unless it leads to one that is counted already."""
    if not root.is_dir():
        return [root]
    for above in root.resolve().parents:
        _refuse_versioned(above)
    files, seen = [], set()
    waiting, links = [root], list[Path]()
    while waiting or links:
        path = waiting.pop() if waiting else links.pop(0)
        real = path.resolve()
        if real in seen:
            continue
        seen.add(real)
        if path.is_dir():
            _refuse_versioned(path)
            for entry in sorted(filter(_is_data, path.iterdir())):
                (links if entry.is_symlink() else waiting).append(entry)
        elif path.is_file():
            files.append(path)
        elif not path.exists():
            raise InputError(f"{path.relative_to(root)} in {root.name} links to nothing. Mend or remove it.")
    if not files:
        raise InputError(f"The folder {root.name} holds no Parquet files. Name a file.")
    # part.2 comes before part.10, as it did in the frame that Dask wrote.
    return sorted(files, key=lambda file: (file.parent, len(file.name), file.name))


def _is_data(path: Path) -> bool:
    """As in Spark, names that start with a dot or _ are no data, except a partition such as _year=1."""
    return not path.name.startswith(".") and (not path.name.startswith("_") or "=" in path.name)


def _refuse_versioned(folder: Path) -> None:
    for mark, (name, way) in _VERSIONED.items():
        if any(folder.glob(mark)):
            raise InputError(
                f"{folder.name} is {name} table, whose files also hold deleted and replaced rows. Get the "
                f"live rows with {way}, and pass those or save them as Parquet."
            )


def partition_keys(root: Path, path: Path) -> dict[str, str]:
    pairs = (part.split("=", 1) for part in path.relative_to(root).parts[:-1] if "=" in part)
    return {unquote(key): "" if value == _NO_PARTITION else unquote(value) for key, value in pairs}
