"""Two further runs on the main study's items. They share its setting, and so whatever it has asked already."""

from dataclasses import replace

from jostle.jobs.grading.grader import GRADER
from jostle.jobs.perturb.study import build
from jostle.jobs.study import Options, Study
from jostle.jobs.work import Work

_ITEMS = ("data", "draws", "level")


def _sampling(options: Options) -> Work:
    setting, items = build(replace(options, limit=options.limit or 30))
    greedy = replace(options, temperature=0.0, samples=1)
    samples = options.samples if options.samples > 1 else 5
    sampled = replace(options, temperature=options.temperature or 0.7, samples=samples)
    return Work(setting, [greedy.part(items), sampled.part(items)], GRADER, ("sampling", "gates"))


def _bilingual(options: Options) -> Work:
    (setting, chinese), (_, english) = (build(replace(options, language=name), ["en"]) for name in ("zh", "en"))
    return Work(setting, [options.part(chinese), options.part(english)], GRADER, ("bilingual", "gates"))


SAMPLING = Study("sampling", _sampling, (*_ITEMS, "prompt", "temperature", "samples"))
BILINGUAL = Study("bilingual", _bilingual, _ITEMS)
