"""The models that a user can name: the catalogue, with the configuration file laid over it. And their keys."""

import difflib
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dotenv
from pydantic import BaseModel, ConfigDict

from jostle.engine.catalogue import BUILT_IN, ApiSpec, LocalSpec, Spec
from jostle.jobs.perturb.hypotheses import Hypotheses
from jostle.jobs.reading.text import read_text, read_toml, validated
from jostle.store.errors import InputError

DEFAULT = Path("jostle.toml")


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    models: dict[str, dict[str, Any]] = {}
    hypotheses: Hypotheses = Hypotheses()


def _read(path: Path | None) -> _File:
    file = path or DEFAULT
    return validated(_File, read_toml(file), str(file)) if path or file.exists() else _File()


def hypotheses(path: Path | None) -> Hypotheses:
    return _read(path).hypotheses


def catalogue(path: Path | None) -> dict[str, Spec]:
    """A relative `gguf` is relative to the configuration file."""
    entries = read_toml(BUILT_IN)["models"]
    file = path or DEFAULT
    for name, fields in _read(path).models.items():
        if "#" in name or "," in name:
            raise InputError(f"{file}: the model name {name!r} may not hold a comma or #")
        if fields and all(isinstance(v, dict) and key not in ApiSpec.model_fields for key, v in fields.items()):
            raise InputError(f'{file}: models.{name} holds a table. Quote a name with a dot: [models."qwen1.5b"]')
        if isinstance(fields.get("gguf"), str):
            fields["gguf"] = file.parent / Path(fields["gguf"]).expanduser()
        entry = entries.setdefault(name, {})
        if any(fields.get(key, entry.get(key)) != entry.get(key) for key in ("model", "thinking")):
            entry.pop("price", None)  # it was another model's
        if any(fields.get(key, entry.get(key)) != entry.get(key) for key in ("model", "thinking", "repo")):
            entry.pop("gsm8k", None)
        entry |= fields
    return {name: _spec(fields, f"{file}: models.{name}") for name, fields in entries.items()}


def _spec(fields: Mapping[str, Any], where: str) -> Spec:
    if fields.keys() & {"url", "provider", "model"}:
        return validated(ApiSpec, fields, where)
    return validated(LocalSpec, fields, where)


def keys(path: Path | None) -> dict[str, str]:
    """The environment, over `.env` in this folder, over `.env` beside the configuration."""
    found: dict[str, str | None] = {}
    for file in ((path or DEFAULT).with_name(".env"), Path(".env")):
        if file.is_file():
            found |= dotenv.dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False)
    return {name: value.strip() for source in (found, os.environ) for name, value in source.items() if value}


def choose(wanted: Sequence[str], known: Mapping[str, Spec]) -> dict[str, Spec]:
    """Each of `wanted` is a name, the path of a GGUF file, or several of them with commas between."""
    chosen: dict[str, Spec] = {}
    for entry in wanted:
        for word in [entry] if Path(entry).is_file() else map(str.strip, entry.split(",")):
            path = Path(word).expanduser()
            if word in known:
                name, spec = word, known[word]
            elif path.is_file() or path.suffix.lower() == ".gguf" or "/" in word:
                name, spec = path.stem, LocalSpec(gguf=path.absolute())
            else:
                guess = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(word, known, 1))
                raise InputError(f"There is no model named {word!r}.{guess} Give a GGUF file or: {', '.join(known)}.")
            if chosen.setdefault(name, spec) != spec:
                raise InputError(f"Two models would be called {name}. Name one of them in jostle.toml.")
    return chosen
