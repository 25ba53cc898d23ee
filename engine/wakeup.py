"""Waking the tasks that wait for some state to change."""

import anyio


class Wakeup:
    """Unlike a condition variable it has no lock, so code that must not yield can notify."""

    def __init__(self) -> None:
        self._event: anyio.Event | None = None

    async def wait(self) -> None:
        self._event = self._event or anyio.Event()
        await self._event.wait()

    def notify(self) -> None:
        if self._event:
            self._event.set()
            self._event = None
