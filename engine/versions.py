"""Keeping one served version behind each model, so that no pair spans two.

Vendors replace a model behind its name, and the local engine may change with a release. A later version is a model
of its own: its identity names the version, so it has its own requests and its own rows in every view.

A cluster's machines may differ, so there other builds of the same engine join the current one. Each problem then keeps
to one of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

from jostle.engine.backend import Model, ModelStopped
from jostle.store import notes, plans
from jostle.store import versions as stored
from jostle.store.store import Store
from jostle.store.versions import Event

Choice = Literal["old", "new"]


def _engine(served: str | None) -> str:
    """A local reply is served by "ENGINE build DIGEST". For any other this is empty."""
    return (served or "").rpartition(" build ")[0]


@dataclass
class Versions:
    base: Mapping[str, object]
    """The identity under which the first version is stored."""
    events: list[Event]

    @classmethod
    async def load(cls, store: Store, base: Mapping[str, object], choice: Choice | None = None) -> Self:
        """`choice` settles a change that has been seen, and does nothing otherwise."""
        versions = cls(base, await stored.history(store, base))
        if choice and versions.pending_version and versions.current:
            chosen = versions.pending_version if choice == "new" else versions.current
            versions._record(store, Event("chosen", chosen))
            await store.writer.flush()
        return versions

    @property
    def current(self) -> str | None:
        return next((event.served for event in reversed(self.events) if event.kind == "chosen"), None)

    @property
    def pending_version(self) -> str | None:
        """Another version that has answered, and about which the user has not chosen yet."""
        if self.events and self.events[-1].kind == "seen":
            return self.events[-1].served
        return None

    @property
    def joined(self) -> set[str]:
        """The builds that have joined any edition. Each problem keeps to one build, so a spare name does no harm."""
        return {event.served for event in self.events if event.kind == "joined"}

    def identity(self, served: str | None) -> Mapping[str, object]:
        if not self.events or served == self.events[0].served:
            return self.base
        return {**self.base, "served": served}

    def observe(self, store: Store, served: str, *, may_join: bool = False) -> bool:
        """Says whether a reply from `served` belongs with the model's others. What is learnt joins the next commit."""
        if not self.events:
            self._record(store, Event("chosen", served))
        elif served not in (self.current, self.pending_version, *self.joined):
            joins = may_join and _engine(served) == _engine(self.current)
            self._record(store, Event("joined" if joins else "seen", served))
        return served == self.current or served in self.joined

    def objection(self) -> ModelStopped:
        if _engine(self.current) == _engine(self.pending_version):
            remedy = (
                "Add --served new to start over with the new one, beside the old results, "
                "or --served old once the old one is back."
            )
        else:
            remedy = (
                "Another release of jostle began this run, and its arithmetic differs. Add --served new to the command "
                "below to ask everything again; the old results are kept beside the new. Or, to finish the old run, "
                "install the release that began it (CHANGELOG.md names it) and add --served old."
            )
        return ModelStopped(
            f"it was {self.current!r} and is now {self.pending_version!r}, and no pair may span two versions. {remedy}"
        )

    def _record(self, store: Store, event: Event) -> None:
        self.events.append(event)
        stored.record(store, self.base, len(self.events), event)


async def enrol(store: Store, model: Model, choice: Choice | None) -> tuple[Model, Versions, str]:
    """Records a model in the database. Returns it at its current version, its versions, and its label in the views."""
    versions = await Versions.load(store, model.identity, choice)
    model = replace(model, identity=versions.identity(versions.current))
    identity = {**model.identity, "max_tokens": model.max_tokens}
    label = await store.writer.transact(lambda db: plans.name_model(db, model.name, identity))
    await store.writer.transact(lambda db: notes.put(db, "model", label, {"local": model.local, **model.facts}))
    return model, versions, label
