"""Errors that are the user's to fix. The command line prints them without a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class UserError(Exception):
    """The message names the file or option, the cause and the remedy."""


class Incompatible(UserError):
    """The dataset, representation and model do not fit together; a sweep skips such a cell."""


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the likeliest meant one."""
    names = sorted(known)
    spelling = {each.lower(): each for each in names}
    close = get_close_matches(name.lower(), spelling, n=1)
    hint = f" Did you mean {spelling[close[0]]!r}?" if close else ""
    choices = f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
    return UserError(f"Unknown {what} {name!r}.{hint} {choices}")


def some(items: Sequence[object], limit: int = 3) -> str:
    """The first few items for a message, and how many more there are."""
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + more


def summarize_exception(error: BaseException) -> str:
    """Return the type of `error` and the first line of its message."""
    first_line = str(error).strip().partition("\n")[0].rstrip(".: ")
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
