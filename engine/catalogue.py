"""How a model is described, in the built-in catalogue and in the user's configuration."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

BUILT_IN = Path(__file__).with_name("catalogue.toml")


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    max_tokens: PositiveInt = 1024
    note: str | None = None
    """Said at the start and the end of each run."""


class LocalSpec(Spec):
    gguf: Path | None = None
    """A file on this machine. It wins over `repo` and `file`."""
    repo: str | None = None
    file: str | None = None

    # These set speed and memory. None of them changes a reply.
    workers: PositiveInt | None = None
    threads: PositiveInt | None = None
    batch: int | None = Field(default=None, ge=1, le=256)
    context: PositiveInt | None = None

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if not self.gguf and not (self.repo and self.file):
            raise ValueError("give `gguf`, or both `repo` and `file`")
        return self
