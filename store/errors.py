"""Failures that are expected, and so are shown as one message with no traceback."""

from decimal import Decimal


class JostleError(Exception):
    status = 1
    """The exit status of the command."""


class InputError(JostleError):
    """Something the user gave is wrong. The message names the cause and the remedy."""

    status = 2


class Stopped(JostleError):
    """Work stopped with some left. Everything finished is stored, and the same command resumes."""

    status = 3

    def __init__(self, message: str, budget: Decimal | None = None) -> None:
        super().__init__(message)
        self.budget = budget
        """If the budget ran out, this is a cap under which the work should finish."""


def expected(error: BaseException) -> JostleError | None:
    """Returns the JostleError, unwrapped from any exception groups. Returns None if any error is of another kind."""
    if isinstance(error, BaseExceptionGroup):
        found = [expected(inner) for inner in error.exceptions]
        return found[0] if all(found) else None
    return error if isinstance(error, JostleError) else None
