"""An input file's bytes and text, whatever it is packed in."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import string
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from auditor.errors import InputError
from auditor.reading.messages import blaming, listed
from auditor.runtime import Run
from auditor.settings import ReadSettings

DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile)
_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ\x00": lzma.open}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
_SEARCHED_BYTES = 2**25
UNPACKED_WHOLE = 32 * 2**20, 100
"""Past this many bytes, a format that is read whole may unpack to at most so many times its size."""
UNPACKED_TEXT = 256 * 2**20, 500
"""The same for delimited text, which is streamed, and which packs very well where most cells are 0."""
_ENCRYPTED = 1
_PIECE = 1 << 16
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass
class File:
    """``name`` is what the user knows the file by; ``path`` may be a copy, or ``origin`` unpacked."""

    path: Path
    name: str
    settings: ReadSettings
    origin: "File | None" = None
    _reading: IO[bytes] | None = None
    _unpacking: IO[bytes] | None = None

    @cached_property
    def _start(self) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(8)

    @cached_property
    def _unpack(self) -> Any:
        return next((unpack for magic, unpack in _PACKINGS.items() if re.match(magic, self._start)), None)

    @cached_property
    def _member(self) -> str | None:
        """The table inside a zip archive. A workbook is an archive too, but is read whole."""
        if not self._start.startswith(b"PK\x03\x04"):
            return None
        with blaming(self.name), zipfile.ZipFile(self.path) as archive:
            names = archive.namelist()
            if any(member.flag_bits & _ENCRYPTED for member in archive.infolist()):
                raise InputError(f"{self.name} is protected by a password. Unpack it, and name the table.")
        if _WORKBOOK_PARTS & set(names):
            return None
        tables = [name for name in names if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
        if len(tables) == 1 or self.settings.sheet in tables:
            return tables[0] if len(tables) == 1 else self.settings.sheet
        raise InputError(f"{self.name} holds the files {listed(tables)}. Choose one with --sheet.")

    @property
    def packed(self) -> bool:
        return bool(self._unpack or self._member)

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def sheet(self) -> str | None:
        if self.origin:
            return self.origin.sheet
        return None if self.settings.sheet == self._member else self.settings.sheet

    @property
    def suffix(self) -> str:
        if self.origin:
            return self.origin.suffix
        name = re.sub(r"\.(gz|bz2|xz)$", "", (self._member or self.name).lower())
        return PurePosixPath(name).suffix

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            stream: IO[bytes]
            stream = self._reading = stack.enter_context(self.path.open("rb"))
            if self._member:
                with blaming(self.name):
                    member = stack.enter_context(zipfile.ZipFile(stream)).open(self._member)
                stream = self._unpacking = stack.enter_context(member)
            elif self._unpack:
                stream = self._unpacking = stack.enter_context(self._unpack(stream))
            yield stream

    def progress(self) -> tuple[int, int]:
        """The bytes on disk that the latest stream has read, and all of them."""
        size = self.size
        return size if self._reading is None or self._reading.closed else self._reading.tell(), size

    def read(self, size: int = -1) -> bytes:
        with self.binary() as stream:
            return stream.read(size)

    def check_unpacked(self, streamed: bool) -> None:
        """Refuse a file whose latest stream has made far too many bytes out of far too few."""
        free, ratio = UNPACKED_TEXT if streamed else UNPACKED_WHOLE
        if self._unpacking and self._unpacking.tell() > max(free, ratio * self.progress()[0]):
            raise InputError(
                f"{self.name} unpacks to more than {ratio} times its size, which hardly any table does. "
                "If it is one, unpack it first."
            )

    @cached_property
    def encoding(self) -> str:
        if self.settings.encoding:
            return self.settings.encoding
        import chardet

        # Left to choose among all code pages, chardet misread 46 of 180 small Western tables.
        found = chardet.detect(self._sample(), include_encodings=_ENCODINGS, compat_names=False)["encoding"]
        if found is None:
            raise InputError(
                f"{self.name} is no table in a known format or encoding. If it is text, pass --encoding."
            )
        return found

    def _sample(self) -> bytes:
        """The first stretch that is not ASCII, which says nothing of an encoding."""
        with self.binary() as stream:
            while (sample := stream.read(_PIECE) + stream.readline(_PIECE)).isascii():
                if not sample or stream.tell() > _SEARCHED_BYTES:
                    return b""
            # Without its first word, as chardet takes a header that starts with BMI for a bitmap.
            return (sample + stream.read(-len(sample) % 4)).lstrip(string.ascii_letters.encode())

    @contextmanager
    def text(self, errors: str = "strict") -> Iterator[IO[str]]:
        """Every kind of line end arrives as a line feed."""
        with self.binary() as stream:
            text = io.TextIOWrapper(stream, self.encoding, errors)
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text

    def damaged(self, error: Exception) -> InputError:
        """Read the file again, slowly, for the line at which unpacking or decoding fails."""
        line = 1
        try:
            if isinstance(error, UnicodeError):
                with self.text("replace") as text:
                    while (piece := text.read(_PIECE)) and "\ufffd" not in piece:
                        line += piece.count("\n")
                    line += piece.partition("\ufffd")[0].count("\n")
                encoding = self.encoding.removesuffix("-sig")
                return InputError(f"Line {line:,} of {self.name} is not {encoding} text. Pass --encoding.")
            with self.binary() as stream:
                while data := stream.readline(_PIECE):
                    line += data.endswith(b"\n")
        except UnicodeError:
            return InputError(f"{self.name} is not {self.encoding} text. Pass another --encoding.")
        except DAMAGE:
            pass
        return InputError(f"{self.name} is cut short or damaged at line {line:,}. Fetch or export it again.")


def digest(path: Path, members: list[Path], run: Run) -> str:
    """The SHA-256 of a file or, for a folder, of what ``sha256sum`` prints for its members."""
    if members != [path]:
        lines = (f"{digest(m, [m], run)}  {m.relative_to(path).as_posix()}\n" for m in members)
        return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()
    sha256 = hashlib.sha256()
    with path.open("rb") as stream:
        while data := stream.read(1 << 24):
            sha256.update(data)
            if len(data) == 1 << 24:
                run.check()
    return sha256.hexdigest()
