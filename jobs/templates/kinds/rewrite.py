"""The same mathematics and numbers in another setting."""

from collections.abc import Iterator

from jostle.jobs.templates.instance import Instance
from jostle.jobs.templates.kinds.variant import Source, Variant


def variants(source: Source) -> Iterator[Variant]:
    return variants_at(source, source.problem.original)


def variants_at(source: Source, instance: Instance) -> Iterator[Variant]:
    for number, retelling in enumerate(source.text.retellings, 1):
        yield source.variant(f"rewrite-{number}", [retelling], instance, **source.credit)
