"""Compare and order the names that users give to columns, traits and chromosomes."""

import re
from collections.abc import Iterable, Sequence

from gsdist.errors import UserError
from gsdist.wording import suggest

Lowest = bool | str | Sequence[str]
"""The traits in which less is better: all or none, or their names."""


def key(name: object) -> str:
    """A name without case, spaces and punctuation, which R and spreadsheets rewrite."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def chromosome_key(name: object) -> str:
    """`chr02`, `Chromosome 2` and `2` are one chromosome."""
    return re.sub(r"^(chr(om(osome)?)?[\s_]*)?0*(?=.)", "", str(name).casefold())


def natural(name: str) -> list[str | int]:
    """Sorts C2 before C10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def chosen_traits(choice: Lowest | None, traits: Sequence[str]) -> list[str]:
    """The traits that a user named, each once; all of them for True."""
    if not isinstance(choice, Iterable):
        return list(traits) if choice else []
    names = [choice] if isinstance(choice, str) else list(dict.fromkeys(choice))
    for name in names:
        if name not in traits:
            raise UserError(f"The results have no trait {name!r}. {suggest(str(name), traits)}")
    return names
