"""The errors that users can mend. Commands print them as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class KvisionError(Exception):
    """A failure whose message says all that the user needs."""


class InputError(KvisionError):
    """One input cannot be used. A batch reports it and goes on with the rest."""

    def __init__(self, source: object, cause: str) -> None:
        super().__init__(str(source), cause)
        self.source = str(source)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


def cause_of(error: Exception) -> str:
    """The system's reason, without the number and the path that Python adds."""
    return (getattr(error, "strerror", None) or str(error)).lower()


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into a line that names the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise KvisionError(
            f"{error.name} is missing; install kvision's '{extra}' extra: pip install '.[{extra}]'"
        ) from None
