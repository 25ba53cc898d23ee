"""The kernels by themselves, and under whole models, on every path that can be run here."""

import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

import tiny
from jostle.engine.local import kernels
from jostle.engine.local.kernels import build
from jostle.engine.local.llama import MAX_ROWS, Context, Gguf, Row, Weights
from jostle.engine.local.probe import probe
from jostle.engine.local.slots import Chunk, Slots
from jostle.store.errors import InputError
from jostle.tools.bench import fidelity

STRICT = ("-Wall", "-Wextra", "-Werror")
SANITISED = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
TUNED = build.available()[:-1]
BATCHED = ("llama", "qwen2", "gemma2", "gpt-oss", "qwen3moe", "gpt2")
TOKENS = [(7 * n * n + n) % tiny.VOCABULARY for n in range(45)]
ROWS = [Row(token, position, 0, True) for position, token in enumerate(TOKENS)]


def needs(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        assert not os.environ.get("JOSTLE_NEEDS_COMPILERS"), f"{missing} must be installed"
        pytest.skip(f"needs {' and '.join(missing)}")


def check(folder, path, *flags, compiler="c++", emulator=()):
    """The digests that check_kernels.cpp prints."""
    source, program = Path(__file__).with_name("check_kernels.cpp"), folder / "check"
    options = [*build.FLAGS, *build.path_flags(path), *STRICT, *flags, f"-I{build.SOURCES}"]
    subprocess.run([compiler, *options, source, "-o", program], check=True)
    return subprocess.run([*emulator, program], stdout=subprocess.PIPE, check=True, text=True, timeout=120).stdout


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    digests = check(tmp_path_factory.mktemp("plain"), "plain", *SANITISED)
    assert len(digests.splitlines()) == 7
    return digests


@pytest.mark.parametrize("path", TUNED)
def test_each_path_gives_the_plain_paths_bits_and_stays_in_bounds(tmp_path, reference, path):
    assert check(tmp_path, path, *SANITISED) == reference


def test_neon_gives_the_plain_paths_bits(tmp_path, reference):
    compiler, emulator = "aarch64-linux-gnu-g++", "qemu-aarch64"
    needs(compiler, emulator)
    assert check(tmp_path, "neon", "-static", compiler=compiler, emulator=[emulator, "-cpu", "max"]) == reference


def test_clang_gives_the_same_bits(tmp_path, reference):
    needs("clang++")
    assert check(tmp_path, build.available()[0], compiler="clang++") == reference


def logits(file, path=None):
    with (
        closing(Weights(file, 2, library=build.library(path or build.chosen()))) as weights,
        closing(Context(weights, 1, MAX_ROWS, n_outputs_max=MAX_ROWS)) as context,
        weights.packing(),
    ):
        return context.feed(ROWS).copy()


@pytest.mark.parametrize(
    ("architecture", "kind"),
    [(name, kind) for name in (*BATCHED, "bloom", "mamba") for kind in (Type.F16, Type.Q8_0)]
    + [("qwen2", kind) for kind in (Type.F32, Type.BF16, Type.Q4_0, Type.Q5_1)]
    + [("gpt-oss", Type.MXFP4)],
    ids=lambda value: getattr(value, "name", value),
)
def test_logits_are_close_to_those_of_llama_cpp_in_float32(tmp_path, architecture, kind):
    ours = logits(tiny.write(tmp_path / "model.gguf", architecture, kind))
    wide = tiny.write(tmp_path / "wide.gguf", architecture, kind, widened=True)
    with closing(Gguf(wide)) as model, closing(fidelity.float32_context(model)) as context:
        exact = context.feed(ROWS).copy()
    errors = np.linalg.norm(ours - exact, axis=1) / np.linalg.norm(exact, axis=1)
    if kind in (Type.F32, Type.F16, Type.BF16):
        assert errors.max() < 0.003
    else:
        assert np.median(errors) < 0.05  # the median, since rounding may give a token to another expert


def test_real_weights_are_about_as_close_to_float32_as_with_llama_cpps_kernels(smol):
    """On so few positions llama.cpp's figure varies with the processor. `jostle bench fidelity` takes more."""
    ours, theirs = fidelity.divergences(smol, problems=4, reply_tokens=64)
    assert 0 < ours.mean() < 1.5 * theirs.mean()


@pytest.mark.parametrize("architecture", BATCHED)
def test_a_model_has_the_same_logits_on_every_path(tmp_path, architecture):
    file = tiny.write(tmp_path / "model.gguf", architecture)
    assert len({logits(file, path).tobytes() for path in build.available()}) == 1


@pytest.mark.parametrize("path", build.available())
def test_each_path_packs_the_same_weights_and_gives_this_versions_logits(tmp_path, monkeypatch, path):
    """If these digests must change, so must the version: replies and packed weights are stored under it."""
    library = build.library(path)
    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path))
    monkeypatch.setattr(build, "library", lambda _: library)
    found = hashlib.sha256(logits(tiny.write(tmp_path / "model.gguf"), path))
    packed = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(tmp_path.glob("packed/*/*"))))
    assert (kernels.VERSION, found.hexdigest()[:16], packed.hexdigest()[:16]) == (
        1,
        "b63ef62e1a16017c",
        "f18091c30c4f5431",
    )


def test_real_weights_are_served_under_one_name_on_every_path(smol):
    names = set()
    for path in build.available():
        with closing(Weights(smol, 2, library=build.library(path))) as weights:
            names.add(probe(weights).served)
    assert len(names) == 1


@pytest.mark.parametrize("architecture", BATCHED)
@pytest.mark.parametrize(("width", "piece", "threads"), [(1, 1, 1), (2, 7, 2), (9, 4, 3), (64, 3, 2)])
def test_logits_are_the_same_bits_at_any_width_split_and_thread_count(tmp_path, architecture, width, piece, threads):
    whole = logits(file := tiny.write(tmp_path / "model.gguf", architecture))
    random = np.random.default_rng(width)
    with closing(Weights(file, threads)) as weights, closing(Context(weights, width, 4096)) as context:
        assert probe(weights).why_unbatched is None
        slots = Slots(context)
        for start in range(0, len(TOKENS), piece):
            others = [random.integers(tiny.VOCABULARY, size=random.integers(1, 4)).tolist() for _ in range(1, width)]
            chunks = [Chunk(slot, tokens, slot % 2 == 0) for slot, tokens in enumerate(others, 1)]
            found = slots.feed([*chunks, Chunk(0, TOKENS[start : start + piece], True)])[-1]
            assert found.tobytes() == whole[len(slots.tokens[0]) - 1].tobytes()
            # This leaves holes in the cache, so later tokens come to lie before earlier ones.
            for slot in range(1, width, 2):
                slots.keep(slot, 0)


SANITISED_RUN = """
import sys
from pathlib import Path
from jostle.engine.local.llama import Weights
from jostle.engine.local.probe import probe
for file in sys.argv[2:]:
    weights = Weights(Path(file), 2, library=Path(sys.argv[1]))
    print(probe(weights).served)
    weights.close()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="preloads the sanitiser")
def test_whole_models_run_clean_under_the_sanitisers(tmp_path):
    library = build.library(build.chosen(), more_flags=[*STRICT, *SANITISED])
    files = [tiny.write(tmp_path / f"{name}.gguf", name) for name in (*BATCHED, "bloom", "mamba")]
    runtimes = [
        subprocess.check_output(["c++", f"-print-file-name={n}.so"], text=True) for n in ("libasan", "libstdc++")
    ]
    variables = {"LD_PRELOAD": " ".join(map(str.strip, runtimes)), "ASAN_OPTIONS": "detect_leaks=0"}
    environment = os.environ | variables | {"JOSTLE_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", SANITISED_RUN, library, *files]
    served = subprocess.check_output(command, env=environment, text=True).splitlines()
    for file, name in zip(files, served, strict=True):
        with closing(Weights(file, 1)) as weights:
            assert probe(weights).served == name


def test_a_path_that_the_machine_lacks_is_refused(monkeypatch):
    monkeypatch.setenv("JOSTLE_KERNELS", "avx1024")
    with pytest.raises(InputError, match=r"this machine has only: .*plain"):
        build.chosen()


def test_a_missing_compiler_is_named_with_its_cure(tmp_path, monkeypatch):
    monkeypatch.setenv("JOSTLE_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(InputError, match=r"no-such-compiler cannot be run.*apt install"):
        build.library("plain")
