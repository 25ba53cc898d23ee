"""The models that a user can name: the catalogue, with the configuration file laid over it."""

import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from jostle.engine.catalogue import BUILT_IN, LocalSpec
from jostle.jobs.files import read_toml, validated
from jostle.store.errors import InputError

DEFAULT = Path("jostle.toml")


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    models: dict[str, dict[str, Any]] = {}


def catalogue(path: Path | None) -> dict[str, LocalSpec]:
    """A relative `gguf` is relative to the configuration file."""
    entries = read_toml(BUILT_IN)["models"]
    file = path or DEFAULT
    if path or file.exists():
        for name, fields in validated(_File, read_toml(file), str(file)).models.items():
            if "#" in name or "," in name:
                raise InputError(f"{file}: the model name {name!r} may not hold a comma or #")
            if any(isinstance(value, dict) and key != "price" for key, value in fields.items()):
                raise InputError(f'{file}: models.{name} holds a table. Quote a name with a dot: [models."qwen1.5b"]')
            if isinstance(fields.get("gguf"), str):
                fields["gguf"] = file.parent / Path(fields["gguf"]).expanduser()
            entries[name] = entries.get(name, {}) | fields
    return {name: validated(LocalSpec, fields, f"{file}: models.{name}") for name, fields in entries.items()}


def choose(wanted: Sequence[str], known: Mapping[str, LocalSpec]) -> dict[str, LocalSpec]:
    """Each of `wanted` is a name, the path of a GGUF file, or several of them with commas between."""
    chosen: dict[str, LocalSpec] = {}
    for entry in wanted:
        for word in [entry] if Path(entry).is_file() else map(str.strip, entry.split(",")):
            path = Path(word).expanduser()
            if word in known:
                name, spec = word, known[word]
            elif path.is_file() or path.suffix.lower() == ".gguf" or "/" in word:
                name, spec = path.stem, LocalSpec(gguf=path.resolve())
            else:
                guess = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(word, known, 1))
                raise InputError(f"There is no model named {word!r}.{guess} Give a GGUF file or: {', '.join(known)}.")
            if chosen.setdefault(name, spec) != spec:
                raise InputError(f"Two models would be called {name}. Name one of them in jostle.toml.")
    return chosen
