"""Matching the columns, traits and numbers of a user's own table with the results."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pandas as pd

from gsdist.errors import UserError
from gsdist.names import key

TRAIT_COLUMNS = ("trait", "traits", "traitname", "phenotype", "condition")


@contextmanager
def naming_source(table: pd.DataFrame | None, role: str) -> Iterator[None]:
    """Say which of the user's tables an error is about: by its file, if that is known."""
    try:
        yield
    except UserError as error:
        if table is None:
            raise
        raise UserError(f"{table.attrs.get('source', f'the table of {role}')}: {error}") from None


def as_name(cell: object) -> str:
    """A cell as text. A name such as 2021 comes from a spreadsheet as the number 2021.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def is_heritability(column: object) -> bool:
    return re.search(r"h[2²]|herit", key(column)) is not None


def find_column(table: pd.DataFrame, names: Iterable[str]) -> pd.Series | None:
    """The column with the first of these plain names, a unit such as "(bp)" aside."""
    headers = [re.sub(r"(?<=.)(bp|cm)$", "", key(header)) for header in table.columns]
    return next((table.iloc[:, headers.index(name)] for name in names if name in headers), None)


def numbers_in(column: pd.Series) -> pd.Series:
    """A column as numbers. Other text is an error, never a silent gap."""
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if len(wrong := column[numbers.isna() & column.notna()]):
        raise UserError(
            f"column {column.name!r} has {wrong.iloc[0]!r}: write a plain number, or nothing"
        )
    return numbers


def _trait_key(name: str) -> str:
    """Any punctuation is one separator, but `N+` and `N-`, or `1.5` and `15`, stay apart."""
    return re.sub(r"(?:(?!-$)[^\w+]|_)+", " ", name.casefold()).strip()


def match_traits(names: pd.Series, traits: pd.Index) -> pd.Series:
    """The trait that each name means, or NaN. `ypd.37c` means `YPD:37C` if nothing else could."""
    names = names.map(as_name)
    spellings = Counter(map(_trait_key, traits))
    loose = {_trait_key(trait): trait for trait in traits if spellings[_trait_key(trait)] == 1}
    matched = names.where(names.isin(traits), names.map(_trait_key).map(loose))
    if matched.isna().all():
        raise UserError(
            f"none of its traits {list(names.unique()[:3])} is among the results' "
            f"{list(traits[:3])}: put the same names in a column called trait"
        )
    return matched


def by_trait(table: pd.DataFrame, traits: pd.Index) -> pd.DataFrame:
    """The columns of numbers of a table with a row per trait, in the order of `traits`.

    The names are in a column called trait, or else in the index or the first column.
    """
    if not pd.api.types.is_integer_dtype(table.index):
        table = table.reset_index()
    names = find_column(table, TRAIT_COLUMNS)
    names = table.iloc[:, 0] if names is None else names
    matched = match_traits(names, traits).dropna()
    if matched.duplicated().any():
        raise UserError(
            f"the trait {matched[matched.duplicated()].iloc[0]!r} has two rows: keep one"
        )
    rows = table.drop(columns=names.name).loc[matched.index].set_axis(matched.to_numpy())
    numbers = {
        name: numbers_in(column)
        for name, column in rows.items()
        if pd.to_numeric(column, errors="coerce").notna().any()
    }
    return pd.DataFrame(numbers, index=rows.index).reindex(traits)
