"""Tables that fit in memory (phenotypes, maps, trials), with their columns as numbers or text."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from gsdist.data.cells import NO_TEXT, is_gap, looks_numeric, tidy, unique_names
from gsdist.data.numerals import (
    CODES,
    INFINITE,
    PLAIN,
    evident_marks,
    is_code,
    parse,
    possible_marks,
)
from gsdist.data.options import DEFAULTS, ReadOptions
from gsdist.data.sheets import NotThisSheetError, Sheet, TableSource, read_sheet
from gsdist.errors import UserError
from gsdist.names import key
from gsdist.wording import counted, examples, quote, suggest

_LABEL_NAME = re.compile(
    r".*(id|name|code|famil(y|ie)|parent\d?|pedigree)|(cross|group|pop|population|sire|dam|mother|"
    r"father|line|variety|cultivar|entry|accession|plot|block|rep|trial|site|location|env|pen|"
    r"batch|treatment|chr|chrom|chromosome|marker|note|comment|remark)s?"
)


class Table:
    """Cells as the file has them. Notes on how they were understood go to `notes`."""

    def __init__(
        self, sheet: Sheet, header: list[str], rows: dict[int, list[str]], options: ReadOptions
    ) -> None:
        self.sheet, self.notes, self._options = sheet, sheet.notes, options
        self.lines = np.array(list(rows), int)
        self._cells = np.array(list(rows.values()), object).reshape(len(rows), len(header))
        names, made = unique_names(name or "\x00" for name in header)
        self._places = {name: place for place, name in enumerate(names) if header[place]}
        self.unnamed = [place for place, name in enumerate(header) if not name]
        self._coded: dict[tuple[int, bool], tuple[int, list[str]]] = {}
        self.names = list(self._places)
        self._repeated = {name.rpartition("#")[0] for name in made}
        if renamed := [name for name in made if name in self._places]:
            self.notes.append(f"{sheet.name}: repeated column names became {examples(renamed)}.")

    @classmethod
    def read(cls, sheet: Sheet, options: ReadOptions, header: list[str] | None = None) -> "Table":
        """Read all rows. If `header` is given, what the sheet took for its header is a row."""
        rows = {number: sheet.fit(sheet.split(line), number) for number, line in sheet.lines()}
        if header:
            return cls(sheet, header, {sheet.header_line: sheet.header, **rows}, options)
        return cls(sheet, sheet.header, rows, options)

    def known(self, keys: tuple[str, ...]) -> str | None:
        """The column that goes by the earliest of `keys`."""
        by_key = {key(name): name for name in reversed(self.names)}
        return next((by_key[wanted] for wanted in keys if wanted in by_key), None)

    def find(self, wanted: str) -> str | None:
        """The column that a user means, whatever the case and spacing."""
        loose = [name for name in self.names if _loose(name) == _loose(wanted)]
        found = [wanted] if wanted in self._places else loose
        if len(found) > 1 or (found and found[0] in self._repeated):
            raise UserError(
                f"{self.sheet.name} has several columns named {quote(wanted)}. Rename all but one."
            )
        return found[0] if found else None

    def require(self, wanted: str) -> str:
        if (name := self.find(wanted)) is None:
            raise NotThisSheetError(
                f"{self.sheet.name} has no column {quote(wanted)}. {suggest(wanted, self.names)}"
            )
        return name

    def text(self, column: str | int) -> np.ndarray:
        codes, distinct = self._distinct(column)
        return np.array(distinct, object)[codes]

    def labels(self, name: str) -> np.ndarray:
        """The column's text, with None for a gap."""
        codes, distinct = self._distinct(name)
        gaps = NO_TEXT | set(self._options.missing or ("-9", "-999"))
        return np.array([None if cell in gaps else cell for cell in distinct], object)[codes]

    def values(self, name: str) -> np.ndarray:
        """Measurements if the column holds numbers, else labels."""
        if _loose(name) in map(_loose, self._options.text):
            return self.labels(name)
        if not _LABEL_NAME.fullmatch(key(name)) and (plain := self._plain(name)) is not None:
            return self._without_codes(name, plain)
        codes, distinct = self._distinct(name)
        filled = np.array([not self._is_gap(cell) for cell in distinct], bool)
        numeric = np.array([looks_numeric(cell) for cell in distinct], bool) & filled
        words = filled & ~numeric
        padded = any(re.fullmatch(r"0\d+", cell) for cell in distinct)
        if _LABEL_NAME.fullmatch(key(name)) and (words.any() or padded):
            return self.labels(name)
        if words[codes].sum() > numeric[codes].sum() or (
            words.sum() > 5 and words[codes].mean() > 0.1
        ):
            if set(np.array(distinct, object)[numeric]) - set(map(str, CODES)):
                self.notes.append(
                    f"{self.sheet.name}: {quote(name)} mixes numbers with text such as "
                    f"{quote(distinct[words.argmax()])}, and was kept as text."
                )
            return self.labels(name)
        if filled.any() and not any(map(possible_marks, distinct)):  # dates such as 31.01.2024
            return self.labels(name)
        return self.measurements(name)

    def measurements(self, name: str) -> np.ndarray:
        """Numbers, less the codes that stand for a missing value."""
        return self._without_codes(name, self.numbers(name))

    def _without_codes(self, name: str, values: np.ndarray) -> np.ndarray:
        if self._options.missing:
            given = [float(code) for code in self._options.missing if PLAIN.fullmatch(code)]
            return np.where(np.isin(values, given), np.nan, values)
        others = values[~np.isnan(values) & ~np.isin(values, CODES)]
        for code in CODES:
            if not (found := values == code).any():
                continue
            where = f"{self.sheet.place(self.lines[found.argmax()])}, column {quote(name)}"
            plink = code == -9 and self.known(("iid",)) is not None
            verdict = is_code(code, found.sum(), others, plink)
            if verdict is None:
                raise UserError(
                    f"{where}: {code} may be a measurement or the code for a missing one. "
                    f"Say which with --missing={code} or --missing=NA."
                )
            if verdict:
                values[found] = np.nan
            if verdict or code < 0:
                self._note_code(code, verdict, name)
        return values

    def _note_code(self, code: int, gap: bool, name: str) -> None:
        """One note for each code and verdict, however many columns it is in."""
        place, names = self._coded.setdefault((code, gap), (len(self.notes), []))
        names.append(name)
        where = f"{self.sheet.name}: {code} in {counted(len(names), 'column')} ({examples(names)})"
        self.notes[place : place + 1] = [
            f"{where} was read as missing; --missing=NA keeps it."
            if gap
            else f"{where} fits the other values and was kept; --missing={code} makes it a gap."
        ]

    def numbers(self, name: str) -> np.ndarray:
        if (plain := self._plain(name)) is not None:
            return plain
        codes, distinct = self._distinct(name)

        def refuse(cell: str, fault: str) -> UserError:
            line = self.lines[np.argmax(codes == distinct.index(cell))]
            return UserError(
                f"{self.sheet.place(line)}, column {quote(name)}: {quote(cell)} {fault}"
            )

        filled = [cell for cell in distinct if not self._is_gap(cell)]
        if infinite := [cell for cell in distinct if cell.lower() in INFINITE]:
            self.notes.append(
                str(refuse(infinite[0], "is no measurement, and was read as missing."))
            )
        mark = self._options.decimal or self._decimal_mark(filled)
        parsed = {}
        for cell in filled:
            if (value := parse(cell, mark)) is None:
                raise refuse(
                    cell,
                    "may have a decimal mark or a thousands mark. Say which the file uses "
                    "for decimals with --decimal point or --decimal comma.",
                )
            parsed[cell] = value
            if not np.isfinite(value):
                raise refuse(
                    cell,
                    "is not a number. Mend the cell, or name its text with --missing if it "
                    "stands for a gap, or name the column with --text if it holds labels.",
                )
        return np.array([parsed.get(cell, np.nan) for cell in distinct], float)[codes]

    def _plain(self, name: str) -> np.ndarray | None:
        """The column at once, if it has only numbers as programs write them, NA and empty cells."""
        cells = self._cells[:, self._places[name]]
        cells = np.where((cells == "") | (cells == "NA"), "nan", cells)
        if self._options.decimal == "comma" or "comma" in self._marks_in_file:
            return None
        try:
            values = cells.astype(float)
        except ValueError:
            return None
        return None if "_" in "".join(cells) or np.isinf(values).any() else values

    def _distinct(self, column: str | int) -> tuple[np.ndarray, list[str]]:
        place = column if isinstance(column, int) else self._places[column]
        codes, distinct = pd.factorize(self._cells[:, place])
        return codes, [tidy(cell) for cell in distinct]

    def _is_gap(self, cell: str) -> bool:
        return cell in self._options.missing or is_gap(cell) or cell.lower() in INFINITE

    def _decimal_mark(self, cells: list[str]) -> str | None:
        """The mark by which to read 1,234 and 1.234: the column's own, else the file's."""
        has_comma = "," in "".join(cells)
        if not has_comma and "comma" not in self._marks_in_file:
            return "point"
        if len(own := evident_marks(cells)) == 1:
            return own.pop()
        # Where only the other mark is evident, 1.234 may as well be a pasted-in decimal.
        written = "comma" if has_comma else "point"
        if not own and self._marks_in_file == {written}:
            return written
        if not own and self._marks_in_file == {"point"} and self.sheet.separator == ",":
            return "point"
        return (
            "comma"
            if self.sheet.separator == ";" and has_comma and not self._marks_in_file
            else None
        )

    @cached_property
    def _marks_in_file(self) -> set[str]:
        sample = self._cells[:: 1 + self._cells.size // 20_000].ravel()
        return evident_marks([cell.strip() for cell in sample])


def read_table(source: TableSource, options: ReadOptions = DEFAULTS) -> pd.DataFrame:
    """Read a small table as people save it: numeric columns as floats, the others as text.

    `attrs["source"]` names the file, for messages. A data frame is taken as it is.
    """
    if isinstance(source, pd.DataFrame):
        return source
    table = read_sheet(source, options.sheet, lambda sheet: Table.read(sheet, options))
    columns = {name: table.values(name) for name in table.names}
    if table.unnamed[:1] == [0] and any(row_names := table.text(0)):
        columns = {"": row_names, **columns}
    frame = pd.DataFrame(columns)
    frame.attrs["source"] = str(source)
    return frame


def _loose(name: str) -> str:
    return "".join(name.split()).casefold()
