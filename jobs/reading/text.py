"""Text in any usual encoding, and the TOML files that users write by hand."""

import os
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import charset_normalizer
from pydantic import BaseModel, ValidationError

from jostle.store.errors import InputError

MAX_BYTES = 1 << 20
_OTHER_ENCODINGS = ["utf_16", "gb18030"]
"""Our users also save in these. Left to choose among all, the library reads a short GB18030 file as Korean."""
_LOOKALIKE = "cp1252"
"""This is a candidate only so that such a file is refused. Most of them would also decode as GB18030."""

Schema = TypeVar("Schema", bound=BaseModel)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit or len(data := file.read(limit + 1)) > limit
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if too_large:
        raise InputError(f"{path}: larger than the limit of {limit >> 20} MiB")
    return data


def decode(path: Path, data: bytes) -> str:
    """Returns the text with `\\n` line ends."""
    try:
        text = data.decode()  # the library takes some valid UTF-8, such as "×", for another encoding
    except UnicodeDecodeError as error:
        match = charset_normalizer.from_bytes(data, cp_isolation=[*_OTHER_ENCODINGS, _LOOKALIKE]).best()
        if match is None or match.encoding not in _OTHER_ENCODINGS:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: not UTF-8, UTF-16 or GB18030; save it as UTF-8") from None
        text = str(match)
    if "\0" in text:
        raise InputError(f"{path}: not text, or UTF-16 with no byte-order mark; save it as UTF-8")
    # Files that were joined end to end have a mark at each seam.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").removeprefix("\ufeff")


def read_text(path: Path) -> str:
    return decode(path, read_bytes(path, MAX_BYTES))


def read_toml(path: Path) -> dict[str, Any]:
    """Decimals come back as Decimal, so that 0.1 stays exactly a tenth."""
    try:
        return tomllib.loads(read_text(path), parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested too deeply") from error


def validated(schema: type[Schema], data: object, where: str) -> Schema:
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(str(part) for part in fault["loc"])
            reason = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
            faults.append(f"{key}{': ' if key else ''}{reason.removeprefix('Value error, ')}")
        raise InputError(f"{where}: {'; '.join(faults)}") from error
