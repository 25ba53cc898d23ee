"""The options of the GSM8K check."""

from jostle.jobs.options import DataOption

STUDIES = {"gsm8k": DataOption}
