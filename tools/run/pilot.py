"""The short run that is made when no model is named."""

import logging
from dataclasses import replace

from jostle.engine.catalogue import LocalSpec
from jostle.engine.local import weights
from jostle.tools.run.config import RunConfig

log = logging.getLogger(__name__)

PROBLEMS = 8
FIRST_CHOICE, ENGLISH_MODEL, LAST_RESORT = "qwen0.5b", "smol1.7b", "smol"


def preferred(config: RunConfig) -> RunConfig:
    given = {"limit": PROBLEMS, **config.given}
    log.info(f"No model was named: a pilot on {given['limit']} problems. The whole study: make run MODEL=qwen1.5b")
    return replace(config, models=[FIRST_CHOICE], given=given)


def available(config: RunConfig) -> RunConfig:
    """Downloads the pilot's model, and takes the next where the hub refuses one."""
    config = preferred(config)
    if _can_be_had(FIRST_CHOICE, config):
        return config
    if not _can_be_had(ENGLISH_MODEL, config):
        log.info(f"Piloting with {LAST_RESORT} instead, which only proves the pipeline.")
        return replace(config, models=[LAST_RESORT])

    user_chose_the_items = "language" in config.given or "data" in config.given
    if user_chose_the_items or "language" not in config.study.options.flags():
        log.info(f"Piloting with {ENGLISH_MODEL} instead.")
        return replace(config, models=[ENGLISH_MODEL])
    log.info(f"Piloting with {ENGLISH_MODEL} instead, on the English items.")
    return replace(config, models=[ENGLISH_MODEL], given={**config.given, "language": "en"})


def _can_be_had(name: str, config: RunConfig) -> bool:
    spec = config.workspace.specs([name])[name]
    try:
        if isinstance(spec, LocalSpec):
            weights.locate(name, spec)
    except weights.Unavailable as error:
        log.info(f"{name}: {error.summary}. HF_ENDPOINT names a mirror.")
        return False
    return True
