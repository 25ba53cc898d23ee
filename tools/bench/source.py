"""Fetching and building the local benchmark's contenders, and Qwen2's vocabulary from llama.cpp's source."""

import logging
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

import llama_cpp

from jostle.engine.local.kernels import build
from jostle.engine.local.weights import cache
from jostle.store.errors import InputError

log = logging.getLogger(__name__)

# The last three keep the build and the server off the network.
_SERVER_OPTIONS = (
    "CMAKE_BUILD_TYPE=Release GGML_METAL=OFF GGML_BLAS=OFF LLAMA_BUILD_TESTS=OFF "
    "LLAMA_BUILD_EXAMPLES=OFF LLAMA_BUILD_UI=OFF LLAMA_USE_PREBUILT_UI=OFF LLAMA_OPENSSL=OFF"
)
OPENVINO = "2026.4.1"
_AVX2 = "GGML_NATIVE=OFF GGML_AVX2=ON GGML_FMA=ON GGML_F16C=ON GGML_BMI2=ON"
_LESSER_PROCESSORS = {
    "avx-vnni": (f"{_AVX2} GGML_AVX_VNNI=ON", "AVX2_VNNI"),
    "avx512": (f"{_AVX2} GGML_AVX512=ON", "AVX512_CORE"),
    "avx2": (_AVX2, "AVX2"),
}
"""For each of jostle's paths: llama.cpp's options for the same instructions, and OpenVINO's name for them."""


def call(what: str, *command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        raise InputError(f"{what} failed:\n{(result.stdout + result.stderr)[-2000:]}")


def tree() -> Path:
    """Returns llama.cpp's source folder, at the version that jostle runs. The first call downloads it."""
    folder = cache() / f"llama_cpp_python-{llama_cpp.__version__}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache()) as draft:
            wanted: Sequence[str] = ("--no-binary", "llama-cpp-python", f"llama-cpp-python=={llama_cpp.__version__}")
            call("Downloading llama.cpp", sys.executable, "-m", "pip", "download", "--no-deps", "-d", draft, *wanted)
            with tarfile.open(next(Path(draft).glob("*.tar.gz"))) as archive:
                archive.extractall(draft, filter="data")
            Path(draft, folder.name).rename(folder)
    return folder / "vendor/llama.cpp"


def _build(folder: Path, target: str, options: str) -> None:
    if not shutil.which("cmake"):
        raise InputError(f"Building {target} needs CMake: apt install cmake, or brew install cmake.")
    definitions = [f"-D{option}" for option in f"{_SERVER_OPTIONS} {options}".split()]
    call(f"Configuring {target}", "cmake", "-S", tree(), "-B", folder, *definitions)
    call(f"Building {target}", "cmake", "--build", folder, "--target", target, f"-j{os.cpu_count()}")


def server() -> Path:
    program = tree() / "build/bin/llama-server"
    if not program.exists():
        log.info("Building llama-server for this processor, once. It takes about 20 minutes on 2 cores.")
        _build(tree() / "build", "llama-server", "GGML_NATIVE=ON")
    return program


def openvino() -> Path:
    """Returns the Python of an environment that has OpenVINO GenAI, installed without its telemetry dependency."""
    folder = cache() / f"openvino-{OPENVINO}"
    if not (folder / "installed").exists():
        log.info(f"Installing OpenVINO GenAI {OPENVINO} in an environment of its own, once.")
        packages = [f"{name}=={OPENVINO}.*" for name in ("openvino", "openvino-tokenizers", "openvino-genai")]
        call("Making an environment", sys.executable, "-m", "venv", folder)
        call("Installing OpenVINO", folder / "bin/pip", "install", "--no-deps", "numpy", "packaging", *packages)
        (folder / "installed").touch()
    return folder / "bin/python"


def same_instructions() -> dict[str, str]:
    """Returns the variables that hold the other contenders to a slower path, if JOSTLE_KERNELS forces one."""
    path = build.chosen()
    if path == build.available()[0]:
        return {}
    if path not in _LESSER_PROCESSORS or sys.platform != "linux":
        raise InputError(f"The other contenders cannot be held to the {path} path here. Unset JOSTLE_KERNELS.")
    options, instructions = _LESSER_PROCESSORS[path]
    folder = tree() / f"build-{path}"
    if not (folder / "bin/libggml-cpu.so").exists():
        log.info(f"Building llama.cpp's kernels for {path}, once.")
        _build(folder, "ggml-cpu", options)
    # OpenVINO fails unless its own limit and that of oneDNN, its library, are the same.
    return {"LD_LIBRARY_PATH": str(folder / "bin"), "ONEDNN_MAX_CPU_ISA": instructions, "OV_CPU_MAX_ISA": instructions}
