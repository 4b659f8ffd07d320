"""Lines of text from plain files, gzipped files and workbooks."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from gsdist.errors import UserError
from gsdist.wording import examples, quote

_ENCODING_SAMPLE = 2**25
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Advance = Callable[[float], None]


def require_file(path: Path) -> None:
    if not path.is_file():
        fault = "is a folder, not a file" if path.is_dir() else "is not a file"
        raise UserError(f"{path} {fault if path.exists() else 'does not exist'}.")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], Any]]:
    """The file, and its content without gzip."""
    require_file(path)
    with path.open("rb") as file:
        try:
            yield file, gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{path} is damaged or cut short ({error}). Copy it again.") from None


def first_bytes(path: Path, size: int) -> bytes:
    with _opened(path) as (_, content):
        return content.read(size)


def text_source(path: Path) -> Callable[[Advance | None], Iterator[str]]:
    """A function that gives the file's lines, and reports each share of the file that it reads."""
    sample = first_bytes(path, _ENCODING_SAMPLE) or b"\n"
    encoding = UnicodeDammit(sample, user_encodings=["utf-8", "cp1252"]).original_encoding

    def lines(advance: Advance | None) -> Iterator[str]:
        with _opened(path) as (file, content), io.TextIOWrapper(content, encoding) as text:
            size, done = path.stat().st_size, 0
            try:
                yield text.readline().lstrip("\ufeff")
                while batch := text.readlines(2**22):
                    yield from batch
                    if advance:
                        advance((file.tell() - done) / size)
                        done = file.tell()
            except UnicodeError:
                raise UserError(f"{path} is not text in one encoding. Save it as UTF-8.") from None

    return lines


def read_text(path: str | Path) -> str:
    """A small file's text, from UTF-8, UTF-16 or Windows' Western encoding."""
    return "".join(text_source(Path(path))(None))


def is_workbook(path: Path) -> bool:
    return first_bytes(path, 4) in _WORKBOOK_STARTS


def workbook_sheets(path: Path, wanted: str | None) -> Iterator[tuple[str, list[str]]]:
    """The name and the tab-separated lines of each visible sheet, or of the wanted one."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
            if not names:
                raise UserError(
                    f"{path} has no sheet {quote(wanted)}, only {examples(book.sheet_names, 12)}."
                )
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
            rows = sheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards holds for each row
                    row[left : left + 1] = rows[top][left : left + 1]
            yield name, [_line(row) for row in rows]
    except CalamineError as error:
        raise UserError(
            f"{path} cannot be read as a workbook ({error}). Unpack it, or save it as CSV."
        ) from None


def _line(row: list[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter="\t").writerow(
        int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row
    )
    return line.getvalue()
