"""`jostle verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jostle.jobs.templates import folder
from jostle.store.errors import InputError


def command(
    templates: Annotated[Path | None, Argument(help="A folder or a file.  [default: the bank]")] = None,
    seeds: Annotated[int, Option(min=1, help="How many seeds to draw each template on.")] = 20,
) -> None:
    files = folder.template_files(templates or folder.BANK)
    faults = []
    for file in files:
        try:
            folder.verify(file, seeds)
        except InputError as error:
            faults.append(str(error))
    print(f"{len(files) - len(faults)} of {len(files)} templates verified on {seeds} seeds")
    if faults:
        raise InputError("\n".join(faults))
