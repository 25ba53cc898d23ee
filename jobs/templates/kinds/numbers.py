"""The same story with new numbers that are no harder."""

from collections.abc import Iterator
from itertools import islice

from jostle.jobs.templates.kinds.variant import Source, Variant


def variants(source: Source) -> Iterator[Variant]:
    if not any(given.varies for given in source.template.givens.values()):
        return
    instances = source.problem.fresh_instances(source.seed, long=False)
    for number, instance in enumerate(islice(instances, source.draws), 1):
        yield source.variant(f"numbers-{number}", source.sentences, instance)
