"""Compiling the kernels into the cache, once for each path. A path is an instruction set, such as avx2 or neon."""

import logging
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from jostle.engine.local import weights
from jostle.store.errors import InputError
from jostle.store.records import digest

log = logging.getLogger(__name__)

SOURCES = Path(__file__).parent
FLAGS = ("-std=c++17", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing", "-pthread")
"""Without -ffp-contract=off, the compiler would choose which operations to fuse, and so choose the last bit."""

_AVX2 = ("avx2", "fma", "f16c")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl")
_X86_FEATURES = {
    "avx512-vnni": (*_AVX512, "avx512vnni"),
    "avx-vnni": (*_AVX2, "avxvnni"),
    "avx512": _AVX512,
    "avx2": _AVX2,
}
"""The CPU features that each x86 path needs, with the fastest path first."""


def path_flags(path: str) -> list[str]:
    define = f"-DJOSTLE_{path.upper().replace('-', '_')}"
    if path == "neon":
        return [define, "-march=armv8.2-a+dotprod"]
    return [define, *(f"-m{feature}" for feature in _X86_FEATURES.get(path, ()))]


@cache
def available() -> list[str]:
    """Returns the paths that both this processor and the compiler support, the fastest first."""
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    macros = set(_run_compiler([native, "-dM", "-E", "-x", "c++", os.devnull]).split())
    paths = []
    for path, features in _X86_FEATURES.items():
        if all(f"__{feature.upper()}__" in macros for feature in features):
            paths.append(path)
    if "__ARM_FEATURE_DOTPROD" in macros:
        paths.append("neon")
    return [*paths, "plain"]


def chosen() -> str:
    path = os.environ.get("JOSTLE_KERNELS") or available()[0]
    if path not in available():
        raise InputError(f"JOSTLE_KERNELS is {path!r}, and this machine has only: {', '.join(available())}.")
    return path


def library(path: str, more_flags: Sequence[str] = ()) -> Path:
    """Returns the path's shared library. It is compiled unless the cache has one from the same sources and flags."""
    package = distribution("llama-cpp-python")
    headers, libraries = package.locate_file("include"), package.locate_file("llama_cpp/lib")
    arguments = [*FLAGS, *path_flags(path), *more_flags, "-shared", "-fPIC", "-fvisibility=hidden"]
    linking = [
        f"-L{libraries}",
        "-Xlinker",
        "-rpath",
        "-Xlinker",
        str(libraries),
        "-lggml",
        "-lggml-base",
        "-lggml-cpu",
    ]
    sources = [file.read_text("utf-8") for file in sorted((*SOURCES.glob("*.h"), *SOURCES.glob("*.cpp")))]
    version = digest(
        sources, arguments, linking, package.version, platform.system(), platform.machine(), platform.libc_ver()
    )
    target = weights.cache() / f"kernels-{path}-{version[:16]}.so"
    if not target.exists():
        log.info(f"Compiling the {path} kernels, once.")
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            _run_compiler(
                [*arguments, "-isystem", str(headers), str(SOURCES / "backend.cpp"), *linking, "-o", str(draft)]
            )
            draft.replace(target)
    return target


def _run_compiler(arguments: Sequence[str]) -> str:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    try:
        result = subprocess.run([*compiler, *arguments], capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise InputError(
            f"Local models need a C++ compiler, and {compiler[0]} cannot be run ({error.strerror}). "
            "Debian or Ubuntu: apt install build-essential. macOS: xcode-select --install"
        ) from error
    if result.returncode:
        raise InputError(f"The kernels could not be compiled. CXX names another compiler.\n{result.stderr[-2000:]}")
    return result.stdout
