"""`jostle bench`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jostle.tools.bench import suite


def command(
    names: Annotated[list[str] | None, Argument(help=f"Any of {', '.join(suite.BENCHMARKS)}.  [default: all]")] = None,
    rounds: Annotated[int | None, Option(min=1, help="For medians.  [default: 3, or 1 for a long one]")] = None,
    prompts: Annotated[int, Option(min=1, help="How many prompts a race between local engines has.")] = 64,
    gguf: Annotated[Path | None, Option(help="In place of the random-weight model of Qwen2.5-1.5B's shape.")] = None,
    slots: Annotated[list[int] | None, Option(min=1, max=256, help="For llama-server to try. May repeat.")] = None,
    jobs: Annotated[int, Option(min=20, max=5_000_000, help="For growth: the largest run.")] = 1_000_000,
) -> None:
    suite.run(names or (), suite.Choices(rounds, prompts, gguf, slots or (), jobs))
