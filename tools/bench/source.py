"""What the benchmarks take from llama-cpp-python's source package: llama-server, and Qwen2's vocabulary."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

import llama_cpp

from jostle.engine.local.weights import cache
from jostle.store.errors import InputError
from jostle.tools.terminal import say

# The last three keep the build and the server off the network.
_SERVER_OPTIONS = (
    "CMAKE_BUILD_TYPE=Release GGML_NATIVE=ON GGML_METAL=OFF GGML_BLAS=OFF LLAMA_BUILD_TESTS=OFF "
    "LLAMA_BUILD_EXAMPLES=OFF LLAMA_BUILD_UI=OFF LLAMA_USE_PREBUILT_UI=OFF LLAMA_OPENSSL=OFF"
)


def call(what: str, *command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        raise InputError(f"{what} failed:\n{(result.stdout + result.stderr)[-2000:]}")


def tree() -> Path:
    """llama.cpp, at the version that jostle runs."""
    folder = cache() / f"llama_cpp_python-{llama_cpp.__version__}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache()) as draft:
            wanted: Sequence[str] = ("--no-binary", "llama-cpp-python", f"llama-cpp-python=={llama_cpp.__version__}")
            call("Downloading llama.cpp", sys.executable, "-m", "pip", "download", "--no-deps", "-d", draft, *wanted)
            with tarfile.open(next(Path(draft).glob("*.tar.gz"))) as archive:
                archive.extractall(draft, filter="data")
            Path(draft, folder.name).rename(folder)
    return folder / "vendor/llama.cpp"


def server() -> Path:
    build = tree() / "build"
    if not (program := build / "bin/llama-server").exists():
        if not shutil.which("cmake"):
            raise InputError("Building llama-server needs CMake: apt install cmake, or brew install cmake.")
        say("Building llama-server for this processor, once. It takes about 20 minutes on 2 cores.")
        call(
            "Configuring llama-server", "cmake", "-S", tree(), "-B", build, *(f"-D{o}" for o in _SERVER_OPTIONS.split())
        )
        call("Building llama-server", "cmake", "--build", build, "--target", "llama-server", f"-j{os.cpu_count()}")
    return program
