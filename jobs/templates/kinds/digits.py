"""The same story with longer numbers."""

from collections.abc import Iterator

from jostle.jobs.templates.kinds.variant import Source, Variant


def variants(source: Source) -> Iterator[Variant]:
    if any(given.long for given in source.template.givens.values()):
        yield source.variant("digits", source.sentences, next(source.problem.fresh_instances(source.seed, long=True)))
