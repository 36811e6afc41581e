"""Finds the name that was meant."""

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_LENGTH = 100  # Comparing takes time with the square of the length.


def closest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    return next(iter(get_close_matches(word[:_MAX_LENGTH], list(known), 1, cutoff)), None)


def misspelt(word: str, known: Iterable[str]) -> str | None:
    """A name one slip away: a letter lost, added, changed or moved. Case does not count."""

    def shortened(name: str) -> set[str]:
        name = name[:_MAX_LENGTH].lower()
        return {name[:at] + name[at + 1 :] for at in range(len(name) + 1)}

    variants = shortened(word)
    return closest(word.lower(), (name for name in known if variants & shortened(name)), 0)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """A name of one or two letters is a slip away from too many others."""
    known = list(known)
    return closest(word, known) or (misspelt(word, known) if len(word) > 2 else None)
