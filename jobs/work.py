"""What a run asks of every model, and one model's share of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from jostle.engine import scheduler
from jostle.engine.backend import Model
from jostle.engine.scheduler import Grader, Lane
from jostle.engine.versions import Choice, Versions
from jostle.jobs import prompting
from jostle.store import plans
from jostle.store.plans import Plan
from jostle.store.records import Condition, Item, Request, Setting
from jostle.store.store import Store


@dataclass(frozen=True)
class Work:
    setting: Setting
    condition: Condition
    items: Sequence[Item]
    grader: Grader
    samples: int = 1

    def request(self, model: Model, item: Item, sample: int) -> Request:
        return prompting.request(model, self.condition, self.setting.seed, item, sample)

    async def lane(self, store: Store, model: Model, choice: Choice | None = None) -> Lane:
        model, versions, label = await enrol(store, model, choice)
        plan = Plan(self.setting, self.condition, label, self.items, self.samples, partial(self.request, model))
        return await scheduler.open_lane(store, model, versions, plan, self.grader)


async def enrol(store: Store, model: Model, choice: Choice | None) -> tuple[Model, Versions, str]:
    """The model at its current version, its versions, and its label in the views."""
    versions = await Versions.load(store, model.identity, choice)
    model = replace(model, identity=versions.identity(versions.current))
    identity = {**model.identity, "max_tokens": model.max_tokens}
    return model, versions, await store.writer.transact(lambda db: plans.name_model(db, model.name, identity))
