"""Telling when a reply has begun to repeat itself exactly."""

import numpy as np

LONGEST_PERIOD = 256
LEAST_REPEATED = 48
"""The fewest repeated tokens that make a loop. With fewer, a long number or a row of a table could pass for a loop."""

_NEEDED = np.maximum(2 * np.arange(1, LONGEST_PERIOD + 1), LEAST_REPEATED)
"""For each period, the run of repeated tokens that makes a loop."""


class Loops:
    """A reply loops once it ends in three copies of one passage, and `LEAST_REPEATED` tokens follow the first."""

    def __init__(self) -> None:
        self._earlier = np.full(LONGEST_PERIOD, -1)
        """The most recent tokens, the latest first."""
        self._runs = np.zeros(LONGEST_PERIOD, int)
        """For each period, how many tokens in a row have equalled the one that far back."""

    def closed_by(self, token: int) -> bool:
        """Records the reply's next token, and says whether the reply now loops."""
        self._runs = np.where(self._earlier == token, self._runs + 1, 0)
        self._earlier[1:] = self._earlier[:-1]
        self._earlier[0] = token
        return bool((self._runs >= _NEEDED).any())
