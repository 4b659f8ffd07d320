"""What the numbers or letters of a genotype table stand for."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gsdist.data import calls
from gsdist.data.cells import is_gap
from gsdist.data.options import ReadOptions
from gsdist.wording import counted

_GAP = re.compile(r"[-.?_N]([/|:_]?[-.?N])*|U|UU|NC|NOCALL|FAILED|UNKNOWN|NOT ..|\d[/|]\.|\.[/|]\d")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
GAP_CODES = (9, -9, 99, -99, 999, -999, -9999)
_OVERSHOOT = 0.25  # imputation by regression strays a little beyond the homozygotes


class NoGenotypeError(Exception):
    """`is_wrong` picks out the offending tokens or values, for the reader to find their place."""

    def __init__(self, is_wrong: np.ndarray, why: str) -> None:
        self.is_wrong, self.why = is_wrong, why


@dataclass
class Coding:
    ploidy: int
    table: np.ndarray  # kind of marker x token -> dosage
    kinds: np.ndarray | None  # of each marker, if there are several
    notes: list[str]
    shift: int = 0
    gap_values: tuple[float, ...] = ()


def value(options: ReadOptions, token: str) -> float:
    """NaN for a gap, and infinity for what is no number."""
    if token in options.missing_call or is_gap(token) or _GAP.fullmatch(token.upper()):
        return np.nan
    return _number(token)


def _number(token: str) -> float:
    token = token.replace("−", "-")
    return float(token.replace(",", ".")) if _NUMBER.fullmatch(token) else np.inf


def numeric_coding(
    values: np.ndarray,
    counts: np.ndarray,
    options: ReadOptions,
    ploidy: int | None,
    excess_of_zeros: Callable[[], bool],
) -> Coding:
    """Read the distinct `values` (NaN for a gap, infinite for text) as dosages."""
    notes = []
    codes = [code for code in map(_number, options.missing_call) if np.isfinite(code)]
    guessed = [code for code in GAP_CODES if code in values and not 0 < code <= (ploidy or 0)]

    def share(chosen: np.ndarray) -> float:
        return counts[chosen].sum() / max(1, counts[usable].sum())

    usable = np.isfinite(values) & ~np.isin(values, codes + guessed)
    negative = usable & (values < -_OVERSHOOT)
    only_minus_one = (values[negative] == -1).all()
    # A stray 2 among -1/0/1 is too rare to make gaps of all the -1.
    not_centred = share(usable & (values > 1 + _OVERSHOOT)) > share(negative) / 20 or (
        only_minus_one and share(usable & (values > 0) & (values < 1)) > 0.1
    )
    shift = 0
    if options.centred:
        shift = (ploidy or 2) // 2
    elif not_centred:
        guessed += [-1] if share(negative) and only_minus_one else []
    elif share(negative & (values >= -1 - _OVERSHOOT)):
        shift = 1
        if only_minus_one and share(values == -1) < 0.2 and excess_of_zeros():
            raise NoGenotypeError(
                values == -1,
                "may be a homozygote of a -1/0/1 coding, or a gap among 0/1 calls. Say which with "
                "--centred or --missing-call=-1.",
            )
    for code in guessed:
        notes.append(
            f"Read {code} as a missing call ({counted(counts[values == code].sum(), 'time')})."
        )
    usable &= ~np.isin(values, guessed)
    dosages = np.where(usable, values + shift, np.nan)
    if shift:
        notes.append(f"Calls are centred on 0; {shift} was added, so that dosages start at 0.")
    if ploidy is None:
        ploidy = 2 if shift or share(dosages > 1 + _OVERSHOOT) else 1
        # A higher ploidy must show all of its upper classes: a stray 4 is a mistake.
        for higher in range(4, calls.MAX_PLOIDY + 1, 2):
            rounded = np.rint(dosages)
            if shift or share(rounded == higher - 1) < 1e-3 or not share(rounded == higher):
                break
            ploidy = higher
    wrong = np.isinf(values) | (dosages < -_OVERSHOOT) | (dosages > ploidy + _OVERSHOOT)
    if wrong.any():
        raise NoGenotypeError(
            wrong,
            f"is no genotype: the calls run from {-shift} to {ploidy - shift}. Mend it, name it "
            "with --missing-call if it stands for a gap, or give --ploidy."
            + " Or is this the file of phenotypes?"
            * bool(share(wrong) > 0.25),
        )
    return Coding(ploidy, dosages[None].astype(np.float32), None, notes, shift, (*codes, *guessed))
