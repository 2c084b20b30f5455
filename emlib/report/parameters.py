"""The notebooks' parameters. The command and the notebooks both check them here."""

import ast
import contextlib
import difflib
import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from emlib.datasets.noise import NOISE_MODELS, check_noise
from emlib.errors import InputError


def _number(value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        hint = " Use a decimal point, and spaces between values." if "," in str(value) else ""
        raise InputError(f"{value!r} is not a number.{hint}")
    if not low <= number <= high:
        raise InputError(f"{value} is not between {low:,.12g} and {high:,.12g}.")
    return number


def _whole(value: Any, low: int, high: int) -> int:
    if not (number := _number(value, low, high)).is_integer():
        raise InputError(f"{value} is not a whole number.")
    return int(number)


def _choice(value: Any, among: tuple[str, ...]) -> str:
    if str(value).lower() not in among:
        raise InputError(f"{value!r} is not one of {', '.join(among)}.")
    return str(value).lower()


def _levels(value: Any) -> list[float]:
    # papermill hands over '[0.1, 0.2]' and tuples as text.
    if isinstance(value, str):
        value = re.findall(r"[^\s,]+" if value[:1] in "[(" else r"\S+", value.strip("[]() "))
    levels = sorted({_number(item) for item in (value if isinstance(value, Iterable) else [value])})
    if not levels:
        raise InputError("give at least one level, such as 0.2.")
    for level in levels:
        check_noise(level)
    return levels


def _components(value: Any) -> int:
    if _number(value) > 8:
        raise InputError(f"{value} is too many; the Pichia modes span only 8 dimensions.")
    return _whole(value, 1, 8)


def _lam(value: Any) -> float | str:
    return value if value in ("auto", "min") else _number(value, 0, 1e6)


RULES: dict[str, Callable[[Any], Any]] = {
    "data": partial(_choice, among=("simulated", "published")),
    "noise": _levels,
    "noise_model": partial(_choice, among=NOISE_MODELS),
    "flux_error": partial(_number, low=0, high=0.5),
    "seed": partial(_whole, low=0, high=2**32 - 1),
    "n_components": _components,
    "lam": _lam,
    "genome_lam": partial(_number, low=0, high=1e6),
    "l1_bound": partial(_number, low=1, high=1e6),
    "sweep_noise": _levels,
    "draws": partial(_whole, low=2, high=10_000),
    "jobs": partial(_whole, low=1, high=1024),
}


def validate(values: Mapping[str, Any]) -> dict[str, Any]:
    """Check each parameter and give it its proper type. One without a rule passes unchanged."""
    checked = {}
    for name, value in values.items():
        try:
            checked[name] = RULES[name](value) if name in RULES else value
        except InputError as error:
            raise InputError(f"Parameter {name}: {error}") from None
    return checked


def check_names(given: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a misspelt parameter, which papermill would only warn of."""
    known = sorted(known)
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"There are: {', '.join(known)}."
            raise InputError(f"There is no parameter {name!r}. {hint}")


def assignments(source: str) -> dict[str, Any]:
    """The names that a cell assigns plain values to, with those values."""
    values = {}
    with contextlib.suppress(SyntaxError):  # running the cell reports that, with its place
        for node in ast.parse(source).body:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    with contextlib.suppress(ValueError):
                        values[name] = ast.literal_eval(value or "None")
    return values


def assigned_names(source: str) -> set[str]:
    """The names that a cell's own statements assign to, whatever the values."""
    with contextlib.suppress(SyntaxError):
        return {
            node.id
            for statement in ast.parse(source).body
            if isinstance(statement, ast.Assign | ast.AnnAssign)
            for node in ast.walk(statement)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
    return set()


def with_values(source: str, values: dict[str, Any]) -> str:
    """A cell of parameters with these values in place of its defaults. Comments stay."""
    lines = source.encode().splitlines(keepends=True)  # ast counts bytes
    for node in reversed(ast.parse(source).body):
        line = ast.unparse(node)
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value and name in values and assignments(line) != {name: values[name]}:
                    first, last = value.lineno - 1, value.end_lineno or value.lineno
                    head, tail = (
                        lines[first][: value.col_offset],
                        lines[last - 1][value.end_col_offset :],
                    )
                    lines[first:last] = [head + repr(values[name]).encode() + tail]
    return b"".join(lines).decode()
