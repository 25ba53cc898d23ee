"""The files of a split GGUF, which llama.cpp finds by their names: model-00001-of-00003.gguf, and so on."""

import re
from pathlib import Path

_SHARD = re.compile(r"(.*)-[0-9]{5}-of-((?!0{5})[0-9]{5})\.gguf")
_MAX_LINKS = 40


def numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}-{number:05}-of-{count:05}.gguf" for number in range(1, count + 1)]


def names(name: str) -> list[str]:
    """Returns all the shards' names, given that of any one. A model that is not split has just its own."""
    found = _SHARD.fullmatch(name)
    return numbered(found[1], int(found[2])) if found else [name]


def paths(path: Path) -> list[Path]:
    """Returns all the model's files, given any one of them or a link to it.

    Links are followed only as far as a folder that has all the shards. In the Hugging Face cache they lead on to files
    that are named by their hashes.
    """
    given = [path.parent / name for name in names(path.name)]
    for _ in range(_MAX_LINKS):
        files = [path.parent / name for name in names(path.name)]
        if len(files) > 1 and all(file.exists() for file in files):
            return files
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return given
