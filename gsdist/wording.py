"""Wording for messages and accounts."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MOST_CHOICES = 30


def quote(text: object) -> str:
    """A user's text, short and with control characters escaped, so safe in a terminal."""
    text = str(text)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def examples(names: Iterable[object], most: int = 3) -> str:
    first = list(islice(names, most + 1))
    return ", ".join(map(quote, first[:most])) + (" and more" if len(first) > most else "")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    plural = plural or (f"{noun[:-1]}ies" if noun.endswith("ty") else f"{noun}s")
    return f"{number:,} {noun if number == 1 else plural}"


def listed(names: Iterable[str], most: int = 4) -> str:
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or some of them."""
    by_lower = {name.lower(): name for name in known}
    if close := get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]!r}?"
    return f"Choose from {examples(by_lower.values(), _MOST_CHOICES) or 'none'}."
