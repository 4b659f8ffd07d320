"""Scan the cells of a genotype table. They take few distinct values, so each becomes one byte."""

import io
from collections.abc import Callable

import numpy as np
import pandas as pd

from gsdist.data.cells import tidy
from gsdist.jit import jit

_MOST_TOKENS = 255
_SLOTS = 2048
_TAB = 9


@jit
def _scan(
    text: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Code each cell. False if one is over 8 bytes long, or there are too many distinct ones.

    `keys` holds the bytes of each token, after their number in `keys[-1]`; `slots` hashes to them.
    """
    word = np.uint64(0)
    length = cell = 0
    for byte in text:
        if byte != _TAB:
            word = word << np.uint64(8) | np.uint64(byte)
            length += 1
            continue
        if length > 8:
            return False
        slot = np.int64(word * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(53))
        while slots[slot] >= 0 and keys[slots[slot]] != word:
            slot = (slot + 1) & (_SLOTS - 1)
        if slots[slot] < 0:
            if keys[-1] == _MOST_TOKENS:
                return False
            slots[slot] = keys[-1]
            keys[keys[-1]] = word
            keys[-1] += np.uint64(1)
        codes[cell] = slots[slot]
        counts[slots[slot]] += 1
        word = np.uint64(0)
        length = 0
        cell += 1
    return True


@jit
def tally(codes: np.ndarray, by_row: bool, counts: np.ndarray) -> None:
    """Add to `counts[marker, code]`."""
    for row in range(codes.shape[0]):
        for column in range(codes.shape[1]):
            counts[row if by_row else column, codes[row, column]] += 1


@jit
def translate(codes: np.ndarray, kinds: np.ndarray, table: np.ndarray, by_row: bool) -> np.ndarray:
    """`table[kinds[marker], code]` for each code."""
    values = np.empty(codes.shape, table.dtype)
    for row in range(codes.shape[0]):
        for column in range(codes.shape[1]):
            values[row, column] = table[kinds[row if by_row else column], codes[row, column]]
    return values


class Vocabulary:
    """The distinct cells seen so far, and how often each. `value` reads a cell as a number."""

    def __init__(self, width: int, value: Callable[[str], float]) -> None:
        self._width, self._value = width, value
        self._keys = np.zeros(_MOST_TOKENS + 1, np.uint64)
        self._slots = np.full(_SLOTS, -1, np.int16)
        self._counts = np.zeros(_MOST_TOKENS, np.int64)

    @property
    def tokens(self) -> list[str]:
        words = self._keys[: self._keys[-1]].tolist()
        return [tidy(word.to_bytes(8).lstrip(b"\0").decode()) for word in words]

    @property
    def counts(self) -> np.ndarray:
        return self._counts[: self._keys[-1]]

    def scan(self, rows: list[str]) -> np.ndarray:
        """Codes (uint8) for rows of `width` cells, or their values (float32) if those are many.

        Among values, a gap is NaN and a cell that is no number is infinite.
        """
        text = "\t".join([*rows, ""]).encode()
        codes = np.empty(len(rows) * self._width, np.uint8)
        state = self._keys.copy(), self._slots.copy(), self._counts.copy()
        if _scan(np.frombuffer(text, np.uint8), *state[:2], codes, state[2]):
            self._keys, self._slots, self._counts = state
            return codes.reshape(len(rows), -1)
        # As one tall column: pandas is slow on wide tables.
        column = text.replace(b"\t", b"\n").replace(b",", b".")
        cells = pd.read_csv(
            io.BytesIO(column), header=None, sep="\x01", quoting=3, skip_blank_lines=False,
            low_memory=False, names=["cell"],
        )["cell"]  # fmt: skip
        if cells.dtype.kind not in "fi":
            numbers = pd.to_numeric(cells, errors="coerce")
            odd = cells[numbers.isna() & cells.notna()]
            meaning = {cell: self._value(tidy(cell)) for cell in odd.unique()}
            cells = numbers.fillna(odd.map(meaning).astype(float))
        return cells.to_numpy(np.float32).reshape(len(rows), -1)
