"""The one error that users can mend, and helpers that word it."""

from collections.abc import Iterable
from importlib.util import find_spec
from numbers import Integral


class InputError(ValueError):
    """Something wrong with what the user gave. The message is one line: where, what, and how to mend it."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    return InputError(f"Unknown {kind} {name!r}. Known: {', '.join(sorted(known))}.")


def require_positive(**counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, Integral):
            raise InputError(f"{name} must be a whole number, not {count!r}.")
        if count < 1:
            raise InputError(f"{name} must be positive, not {count}.")


def require_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}.")


def require_extra(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"This needs the {extra!r} extra. In a checkout of tsfoundry, run: pip install '.[{extra}]'")
