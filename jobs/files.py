"""Reading the text files that users write by hand."""

import codecs
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from jostle.store.errors import InputError

MAX_BYTES = 1 << 20

Schema = TypeVar("Schema", bound=BaseModel)


def read_text(path: Path) -> str:
    """The file's text with `\\n` line ends, from UTF-8, UTF-16 with a BOM, or GB18030."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB")
    encodings = ["utf-16"] if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else ["utf-8", "gb18030"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path}: not text in a known encoding; save it as UTF-8")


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
