"""What a run asks of every model, and one model's share of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from jostle.engine import scheduler
from jostle.engine.backend import Model
from jostle.engine.scheduler import Grader, Lane
from jostle.engine.versions import Choice, Versions
from jostle.jobs import prompting
from jostle.store import notes, plans
from jostle.store.plans import Plan
from jostle.store.records import Condition, Item, Part, Request, Setting
from jostle.store.store import Store


@dataclass(frozen=True)
class Work:
    setting: Setting
    parts: list[Part]
    grader: Grader
    tables: Sequence[str] = ("paired",)
    """What the run prints when it ends."""
    notices: Sequence[str] = ()
    """What the user is told before it starts."""

    @property
    def items(self) -> list[Item]:
        """Each once, though several parts may ask it."""
        return list({(i.problem, i.variant, i.language): i for part in self.parts for i in part.items}.values())

    def request(self, model: Model, condition: Condition, item: Item, sample: int) -> Request:
        return prompting.request(model, condition, self.setting.seed, item, sample)

    def requests(self, model: Model) -> Iterator[Request]:
        for part in self.parts:
            yield from (self.request(model, part.condition, i, n) for i in part.items for n in range(part.samples))

    async def lane(self, store: Store, model: Model, choice: Choice | None = None) -> Lane:
        model, versions, label = await enrol(store, model, choice)
        plan = Plan(self.setting, label, self.parts, partial(self.request, model))
        return await scheduler.open_lane(store, model, versions, plan)


async def enrol(store: Store, model: Model, choice: Choice | None) -> tuple[Model, Versions, str]:
    """The model at its current version, its versions, and its label in the views."""
    versions = await Versions.load(store, model.identity, choice)
    model = replace(model, identity=versions.identity(versions.current))
    identity = {**model.identity, "max_tokens": model.max_tokens}
    label = await store.writer.transact(lambda db: plans.name_model(db, model.name, identity))
    await store.writer.transact(lambda db: notes.put(db, "model", label, {"local": model.local, **model.facts}))
    return model, versions, label
