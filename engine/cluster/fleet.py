"""The nodes that are at work, and which of them a request may go to. It knows nothing of Ray."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio

from jostle.engine.ask import OtherBuild
from jostle.engine.backend import ModelStopped
from jostle.engine.local.router import Router
from jostle.engine.wakeup import Wakeup
from jostle.store.records import Completion, Request


class Lost(Exception):
    """The node can answer no more."""


@dataclass(eq=False)
class Member:
    build: str
    capacity: int
    complete: Callable[[Request, str], Awaitable[Completion]]
    """Raises JobFailed or Lost."""
    load: int = 0


class Fleet:
    def __init__(self, begun: dict[str, str]) -> None:
        """`begun` has the build of each problem that has a reply, and is kept up to date by the caller."""
        self.members: list[Member] = []
        self.expected = 0
        """How many nodes are still getting ready."""
        self._begun = begun
        self._sent: dict[str, str] = {}
        """The build that each problem was last sent to."""
        self._router = Router[Member]()
        self._changed = Wakeup()
        self._stopped: ModelStopped | None = None
        self._calls: set[anyio.CancelScope] = set()

    @property
    def capacity(self) -> int:
        return max(1, sum(member.capacity for member in self.members))

    def changed(self) -> None:
        """Wakes the requests that wait for a node. Call it after changing `members` or `expected`."""
        self._changed.notify()

    def stop(self, reason: ModelStopped) -> None:
        self._stopped = self._stopped or reason
        for call in self._calls:
            call.cancel()

    async def complete(self, request: Request, problem: str = "") -> Completion:
        """Waits for as long as there is no node at all."""
        while not self._stopped:
            with anyio.CancelScope() as call:
                self._calls.add(call)
                try:
                    if completion := await self._try(request, problem):
                        return completion
                finally:
                    self._calls.remove(call)
        raise self._stopped

    async def _try(self, request: Request, problem: str) -> Completion | None:
        """Returns None if the request must be sent again."""
        member = await self._choose(problem)
        member.load += 1
        try:
            completion = await member.complete(request, problem)
        except Lost:
            if member in self.members:
                self.members.remove(member)
                self.changed()
            return None
        finally:
            member.load -= 1
        # A reply may outlive its node, and by then the problem may have been given to another build.
        build = self._begun.get(problem, self._sent[problem])
        return completion if build == member.build else None

    def _required_build(self, problem: str) -> str | None:
        """Returns the build that must answer the problem, or None if any may."""
        if begun := self._begun.get(problem):
            return begun
        sent = self._sent.get(problem)
        present = {member.build for member in self.members}
        return sent if sent in present else None

    async def _choose(self, problem: str) -> Member:
        while True:
            build = self._required_build(problem)
            eligible = [member for member in self.members if build in (None, member.build)]
            if eligible:
                # Loads are scaled to the largest node, so that nodes of different sizes can be compared.
                largest = max(member.capacity for member in eligible)
                loads = {member: member.load * largest // member.capacity for member in eligible}
                member = self._router.route(problem, loads)
                self._sent[problem] = member.build
                return member
            if build and self.members and not self.expected:
                raise OtherBuild(build)
            await self._changed.wait()
