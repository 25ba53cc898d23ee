"""`jostle models`: every model that can be named, and what it still needs."""

from pathlib import Path

from jostle.engine.api.model import needs
from jostle.engine.catalogue import ApiSpec
from jostle.engine.local import weights
from jostle.tools import config
from jostle.tools.terminal import grid


def show(configuration: Path | None) -> None:
    keys, rows = config.keys(configuration), []
    for name, spec in config.catalogue(configuration).items():
        if isinstance(spec, ApiSpec):
            price = f"{spec.price.input}/{spec.price.output}" if spec.price else "?"
            dated = f" ({spec.price.date:%Y-%m})" if spec.price and spec.price.date else ""
            missing = [need.partition(",")[0] for need in needs(spec, keys)]
            rows.append([name, spec.model, price + dated, ", ".join(missing) or "nothing"])
        else:
            absent = f"the file {spec.gguf}" if spec.gguf else "a download"
            rows.append([name, "local", "", "nothing" if weights.present(spec) else absent])
    print(grid(("name", "model", "CNY/M in/out", "needs"), rows, left=4))
