"""Wording for messages and for the accounts that commands end with."""

from collections.abc import Iterable
from itertools import islice


def quote(text: object) -> str:
    """A user's text, short and with control characters escaped, so safe in a terminal."""
    text = str(text)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def examples(names: Iterable[object], most: int = 3) -> str:
    first = list(islice(names, most + 1))
    return ", ".join(map(quote, first[:most])) + (" and more" if len(first) > most else "")


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("ty") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"
