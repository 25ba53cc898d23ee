"""The options of the main study, and of its two appendices."""

from dataclasses import dataclass

from jostle.jobs.options import (
    DataOption,
    LanguageOption,
    LevelOption,
    PromptOption,
    SamplesOption,
    TemperatureOption,
    flag,
)

USUAL_DRAWS = 2


@dataclass(frozen=True)
class ItemOptions(DataOption, LevelOption):
    """These choose the items. The appendices share the main study's, and so whatever it has asked already."""

    draws: int = flag(USUAL_DRAWS, "How many `numbers` variants each template gives.", low=1, high=100)


@dataclass(frozen=True)
class PerturbOptions(ItemOptions, LanguageOption, PromptOption, TemperatureOption, SamplesOption):
    pass


@dataclass(frozen=True)
class SamplingOptions(ItemOptions, PromptOption, TemperatureOption, SamplesOption):
    limit: int | None = 30
    temperature: float = 0.7
    samples: int = 5


@dataclass(frozen=True)
class BilingualOptions(ItemOptions):
    pass


STUDIES = {"perturb": PerturbOptions, "sampling": SamplingOptions, "bilingual": BilingualOptions}
