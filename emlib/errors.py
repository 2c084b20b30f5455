"""The errors that emlib raises on purpose. Commands print them without a traceback."""

from collections.abc import Iterable, Sized
from math import inf
from numbers import Integral, Real
from typing import Any


class EmlibError(Exception):
    """Something the user can put right; the message says what."""


class InputError(EmlibError, ValueError):
    """A file, table or parameter is unusable or ambiguous."""


class LimitError(InputError):
    """The input is larger than a stated limit."""


def examples(items: Iterable[object], most: int = 4) -> str:
    """Quote the first few items, for a message."""
    # Long names often differ only at their ends.
    quoted = [repr(t if len(t) <= 60 else f"{t[:39]}…{t[-20:]}") for t in map(str, items)]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def counted(items: Sized, noun: str) -> str:
    """How many items there are, for a message: '1 mode' or '1,182 modes'."""
    return f"{len(items):,} {noun}{'' if len(items) == 1 else 's'}"


def check_choice(name: str, value: object, *choices: object) -> None:
    """Refuse a parameter unless it is one of the choices."""
    if value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def check_whole(name: str, value: Any, most: float = inf, why: str = "") -> int:
    """Refuse a parameter unless it is a whole number from 1 to `most`, for the reason `why`."""
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        span = "of at least 1" if most == inf else f"from 1 to {most:,}{why}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, least: float, *words: str | float) -> None:
    """Refuse a parameter unless it is one of the words, or a finite number from `least` up."""
    is_word = isinstance(value, str | Real) and value in words
    if not is_word and not (isinstance(value, Real) and least <= float(value) < inf):
        others = "".join(f" or {word!r}" for word in words)
        raise InputError(f"{name} must be a number from {least} up{others}, not {value!r}.")
