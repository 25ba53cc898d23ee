"""Failures that are expected, and so are shown as one message with no traceback."""


class JostleError(Exception):
    status = 1
    """The exit status of the command."""


class InputError(JostleError):
    """Something the user gave is wrong. The message names the cause and the remedy."""

    status = 2


class Stopped(JostleError):
    """Work stopped with some left. Everything finished is stored, and the same command resumes."""

    status = 3
