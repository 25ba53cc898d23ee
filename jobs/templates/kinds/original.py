"""The story with the givens' own values. Every other variant is compared with it."""

from collections.abc import Iterator

from jostle.jobs.templates.kinds.variant import Source, Variant


def variants(source: Source) -> Iterator[Variant]:
    yield source.variant("original", source.sentences, source.problem.original)
