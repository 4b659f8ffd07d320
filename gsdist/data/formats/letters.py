"""Genotypes written as letters: bases, IUPAC codes, A/H/B, or one letter for each parent."""

import re
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd

from gsdist.data.formats.coding import Coding, NoGenotypeError
from gsdist.wording import counted, examples

_BASES = set("ACGTID+-")  # I and D, or + and -, are insertion and deletion
_IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-"}
_IUPAC["H"] = "??"  # not IUPAC's H, but breeders': heterozygous for whichever two alleles
_CROSS = {"A": "AA", "H": "AB", "B": "BB", "C": "", "D": ""}  # R/qtl: C is "not A", D is "not B"


def letter_coding(
    tokens: list[str], tally: np.ndarray, markers: pd.DataFrame, listed: np.ndarray | None
) -> Coding:
    """Count each marker's second allele, as listed or else alphabetically, noted in `markers`.

    `tokens` are in capitals, "" for a gap; `tally` counts them per marker.
    """
    seen: Counter[str] = Counter()
    for token, times in zip(tokens, tally.sum(axis=0).tolist(), strict=True):
        seen[token] += times
    del seen[""]
    meaning, shared = _meaning(seen)
    lengths: Counter[int] = Counter()
    for token, spelled in meaning.items():
        lengths[len(spelled)] += seen[token] * bool(spelled)
    ploidy = lengths.most_common(1)[0][0] if lengths else 0
    meaning = {token: spelled for token, spelled in meaning.items() if len(spelled) in (0, ploidy)}
    if (wrong := np.array([token != "" and token not in meaning for token in tokens])).any():
        usual = examples(token for token, _ in seen.most_common() if token in meaning)
        raise NoGenotypeError(
            wrong,
            f"is no genotype{f' among calls such as {usual}' if usual else ''}. Mend it, or name "
            "it with --missing-call if it stands for a gap.",
        )
    spellings, notes = [meaning.get(token, "") for token in tokens], []
    pairs, overruled = [shared] * len(markers), np.zeros(len(markers), bool)
    if not shared:
        if listed is None:
            listed = (markers["other_allele"] + markers["counted_allele"]).to_numpy()
        carried = _carried(spellings, tally)
        chosen = list(map(cache(_pair), listed, carried))
        pairs, overruled = [pair for pair, _ in chosen], np.array([flag for _, flag in chosen])
    named = [(pair[:1], pair[1:]) for pair in pairs]
    if overruled.any():
        notes.append(
            f"The calls overrule the listed alleles at {counted(overruled.sum(), 'marker')}: "
            f"{examples(markers.index[overruled])}."
        )
        # The list is then no evidence for an allele that no sample carries.
        named = [(a * (a in c), b * (b in c)) for (a, b), c in zip(named, carried, strict=True)]
    markers["other_allele"], markers["counted_allele"] = map(list, zip(*named, strict=True))
    kinds, distinct = pd.factorize(np.array(pairs, object))
    table = np.array([[_dosage(s, pair) for s in spellings] for pair in distinct], np.float32)

    if partial := sum(seen[token] for token in "CD" if meaning.get(token) == ""):
        notes.append(f'Read {counted(partial, "call")} of C or D ("not A", "not B") as missing.')
    lost = (tally * (np.isnan(table) & [bool(s.strip("-")) for s in spellings])[kinds]).sum(axis=1)
    if lost.any():
        notes.append(
            f"Read {counted(lost.sum(), 'call')} with a third allele as missing, at "
            f"{counted((lost > 0).sum(), 'marker')}: {examples(markers.index[lost > 0])}."
        )
    return Coding(ploidy, table, kinds, notes)


def _dosage(spelled: str, pair: str) -> float:
    if spelled == _IUPAC["H"]:
        return 1
    if not spelled or not set(spelled) <= set(pair):
        return np.nan
    return sum(allele == pair[1:] for allele in spelled)


def _meaning(seen: Counter[str]) -> tuple[dict[str, str], str]:
    """The alleles of each valid token, and the pair of alleles if all markers share one.

    The two commonest letters tell the alphabet, so that a stray one is found out.
    """
    spelled = {token: re.sub(r"[/|:_ ]", "", token) for token in seen}
    letters: Counter[str] = Counter()
    for token, times in seen.items():
        for letter in spelled[token].replace("-", ""):
            letters[letter] += times
    ranked = [letter for letter, _ in letters.most_common()]
    top = set(ranked[:2])
    single = all(len(token) == 1 for token, _ in seen.most_common(2))
    bases = len(set(letters) & set("ACGT"))
    with_a = "A" in seen and bases <= 2 and top <= set(_CROSS) and top & {"B", "H"}
    if single and (with_a or set(letters) <= {"B", "H"}):
        return {token: _CROSS[token] for token in seen if token in _CROSS}, "AB"
    if top <= _BASES or (single and bases >= 2 and top <= _BASES | set(_IUPAC)):
        full = {t: _IUPAC.get(t, 2 * t) if len(t) == 1 else spelled[t] for t in seen}
        valid = {t: s for t, s in full.items() if s == _IUPAC["H"] or set(s) <= {*_BASES, "N"}}
        return {token: "" if "N" in s else s for token, s in valid.items()}, ""
    pair = "".join(sorted([letter for letter in ranked if not single or letter != "H"][:2]))
    if single and "H" in seen and len(pair) == 2:
        return {"H": pair, **{letter: 2 * letter for letter in pair}}, pair
    return {token: s for token, s in spelled.items() if s and set(s) <= set(pair)}, pair


def _carried(spellings: list[str], tally: np.ndarray) -> list[str]:
    """The alleles in each marker's calls, the commonest first."""
    letters = sorted(_BASES)
    copies = tally @ np.array([[s.count(letter) for letter in letters] for s in spellings])
    ranking = np.argsort(-copies, axis=1, kind="stable")
    ranking[np.take_along_axis(copies, ranking, 1) == 0] = len(letters)
    return list(map("".join, np.array([*letters, ""])[ranking].tolist()))


def _pair(listed: str, carried: str) -> tuple[str, bool]:
    """A marker's two alleles, the counted one last, and whether they depart from the list.

    A dash is an allele only where it is listed.
    """
    given = [] if listed == "NA" else [a for a in dict.fromkeys(listed.upper()) if a in _BASES]
    found = [a for a in carried if a != "-" or a in given]
    # Listed alleles that occur go first, then others that occur, then the rest of the list.
    choice = list(dict.fromkeys([a for a in found if a in given] + found + given))[:2]
    order = given + sorted(set(found) - set(given))
    departs = len(given) > 1 and not set(choice) <= set(given)
    return "".join(sorted(choice, key=order.index)), departs
