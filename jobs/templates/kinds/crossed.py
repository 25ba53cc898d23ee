"""Each other wording with each new set of numbers. These complete the factorial design."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from jostle.jobs.templates.kinds import distractor, rewrite
from jostle.jobs.templates.kinds.variant import CROSS, Source, Variant


def variants(source: Source, with_new_numbers: Sequence[Variant]) -> Iterator[Variant]:
    """`with_new_numbers` holds the plain story's variants whose numbers the other wordings take."""
    for plain in with_new_numbers:
        for kind in (distractor, rewrite):
            for worded in kind.variants_at(source, plain.instance):
                yield replace(worded, name=f"{worded.name}{CROSS}{plain.name}")
