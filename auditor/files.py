"""Writing output files so that a failure never costs the user an earlier output or an input."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable
from pathlib import Path

from auditor.errors import InputError

PathLike = str | os.PathLike[str]


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work starts, outputs that cannot be written or would overwrite something."""
    sources = [_target(path) for path in inputs if path is not None and _target(path).exists()]
    taken: set[Path] = set()
    for output in outputs:
        if output is None or output == "-":
            continue
        path = _target(output)
        if path in taken:
            raise InputError(f"{output} is named for two outputs. Give each its own file.")
        taken.add(path)
        try:
            if path.is_dir():
                raise InputError(f"{output} is a folder. Name a file to write.")
            if path.exists() and any(path.samefile(source) for source in sources):
                raise InputError(f"{output} is an input of this command and would be overwritten.")
            if not _is_device(output):
                tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise _unwritable(output, error) from error


def require_new(output: PathLike | None) -> None:
    """For a file that its user goes on to edit."""
    if output is not None and output != "-" and _target(output).exists():
        raise InputError(f"{output} exists, and may hold your work. Name a new file.")


def write_file(output: PathLike, content: str | bytes) -> None:
    """Replace a file atomically: readers see the old content or the new, never a part."""
    data = content.encode() if isinstance(content, str) else content
    path = _target(output)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        if _is_device(output):
            Path(output).write_bytes(data)
            return
        try:
            with scratch.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, scratch)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(output, error) from error


def _target(output: PathLike) -> Path:
    return Path(os.path.realpath(Path(output).expanduser()))


def _is_device(output: PathLike) -> bool:
    """Renaming over /dev/null or a pipe would destroy it, so those are written in place."""
    return Path(output).is_char_device() or Path(output).is_fifo()


def _unwritable(output: PathLike, error: OSError) -> InputError:
    return InputError(f"Cannot write {output}: {error.strerror or error}.")


def make_folder(folder: PathLike) -> Path:
    root = Path(folder).expanduser()
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    return root
