"""The configuration file, the models that a user can name, and their keys."""

import difflib
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dotenv
from pydantic import ConfigDict, create_model

from jostle.engine.catalogue import BUILT_IN, ApiSpec, LocalSpec, Spec
from jostle.jobs import studies
from jostle.jobs.reading.text import read_text, read_toml, validated
from jostle.jobs.study import Terms
from jostle.store.errors import InputError

DEFAULT = Path("jostle.toml")


def _read(path: Path | None) -> dict[str, Any]:
    """Returns the file's tables: `models`, and the terms of each study that registers some."""
    tables: dict[str, Any] = {each.table: (each.schema, each.schema()) for each in studies.registrations()}
    tables["models"] = (dict[str, dict[str, Any]], {})
    schema = create_model("Configuration", __config__=ConfigDict(extra="forbid"), **tables)
    file = path or DEFAULT
    content = read_toml(file) if path or file.exists() else {}
    return dict(validated(schema, content, str(file)))


def terms(path: Path | None) -> Terms:
    return {name: table for name, table in _read(path).items() if name != "models"}


def catalogue(path: Path | None) -> dict[str, Spec]:
    """Lays the file's models over the built-in ones. A relative `gguf` is relative to the file."""
    entries = read_toml(BUILT_IN)["models"]
    file = path or DEFAULT
    for name, fields in _read(path)["models"].items():
        _check_name(name, fields, file)
        if isinstance(fields.get("gguf"), str):
            fields["gguf"] = file.parent / Path(fields["gguf"]).expanduser()
        entries[name] = _overridden(entries.get(name, {}), fields)
    return {name: _spec(fields, f"{file}: models.{name}") for name, fields in entries.items()}


def _check_name(name: str, fields: Mapping[str, Any], file: Path) -> None:
    if "#" in name or "," in name:
        raise InputError(f"{file}: the model name {name!r} may not hold a comma or #")
    if fields and all(isinstance(value, dict) and key not in ApiSpec.model_fields for key, value in fields.items()):
        raise InputError(f'{file}: models.{name} holds a table. Quote a name with a dot: [models."qwen1.5b"]')


def _overridden(built_in: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """An entry that is pointed at another model loses the price and the published score of the old one."""
    entry = dict(built_in)
    changed = {key for key, value in fields.items() if value != entry.get(key)}
    if changed & {"model", "thinking"}:
        entry.pop("price", None)
    if changed & {"model", "thinking", "repo"}:
        entry.pop("gsm8k", None)
    return {**entry, **fields}


def _spec(fields: Mapping[str, Any], where: str) -> Spec:
    if fields.keys() & {"url", "provider", "model"}:
        return validated(ApiSpec, fields, where)
    return validated(LocalSpec, fields, where)


def keys(path: Path | None) -> dict[str, str]:
    """The environment wins over `.env` in this folder, which wins over `.env` beside the configuration."""
    found: dict[str, str | None] = {}
    for file in ((path or DEFAULT).with_name(".env"), Path(".env")):
        if file.is_file():
            found |= dotenv.dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False)
    return {name: value.strip() for source in (found, os.environ) for name, value in source.items() if value}


def choose(wanted: Sequence[str], known: Mapping[str, Spec]) -> dict[str, Spec]:
    """Each of `wanted` is a name, the path of a GGUF file, or several of them with commas between."""
    chosen: dict[str, Spec] = {}
    for entry in wanted:
        words = [entry] if Path(entry).is_file() else [word.strip() for word in entry.split(",")]
        for word in words:
            name, spec = _look_up(word, known)
            if chosen.setdefault(name, spec) != spec:
                raise InputError(f"Two models would be called {name}. Name one of them in jostle.toml.")
    return chosen


def _look_up(word: str, known: Mapping[str, Spec]) -> tuple[str, Spec]:
    if word in known:
        return word, known[word]
    path = Path(word).expanduser()
    if path.is_file() or path.suffix.lower() == ".gguf" or "/" in word:
        return path.stem, LocalSpec(gguf=path.absolute())
    similar = difflib.get_close_matches(word, known, 1)
    guess = f" Did you mean {similar[0]}?" if similar else ""
    raise InputError(f"There is no model named {word!r}.{guess} Give a GGUF file or: {', '.join(known)}.")
