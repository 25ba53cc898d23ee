#!/bin/sh
# Makes the virtual environment and installs jostle in it. Usage: setup.sh PYTHON VENV [EXTRAS]
set -eu
python=$1
venv=$2

fail() {
    echo "$1"
    exit 2
}

# Runs a long command quietly, says every half minute that it is still going, and shows its log if it fails.
patiently() {
    what=$1
    shift
    log=$venv/setup.log
    "$@" >"$log" 2>&1 &
    job=$!
    trap 'kill "$job" 2>/dev/null; exit 130' INT TERM
    seconds=0
    while kill -0 "$job" 2>/dev/null; do
        sleep 1
        seconds=$((seconds + 1))
        [ $((seconds % 30)) -ne 0 ] || echo "  still $what (${seconds}s)"
    done
    wait "$job" || { tail -n 25 "$log"; fail "Failed while $what. The whole log is in $log."; }
}

if [ ! -x "$venv/bin/pip" ]; then
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        fail "jostle needs Python 3.11 or newer. Install it, and name it if need be: make PYTHON=python3.12 ..."
    echo "Making a Python environment in $venv."
    "$python" -m venv "$venv" || fail "Python cannot make an environment. On Debian or Ubuntu: apt install python3-venv"
fi

llama=$(grep -o 'llama-cpp-python==[0-9.]*' pyproject.toml)
if ! "$venv/bin/pip" list --format=freeze 2>/dev/null | tr _ - | grep -qx "$llama"; then
    command -v "${CXX:-c++}" >/dev/null ||
        fail "jostle needs a C++ compiler. Debian or Ubuntu: apt install build-essential. macOS: xcode-select --install"
    echo "Compiling llama.cpp for this processor, once. It takes 3 to 8 minutes on 2 cores."
    # Only the core library is needed, which is a third of the work. pip's cache is bypassed, since a wheel in it
    # may have been built with other flags or for another processor.
    echo 'set(LLAMA_BUILD_COMMON OFF)' >"$venv/trim.cmake"
    trim="$(cd "$venv" && pwd)/trim.cmake"
    export CMAKE_ARGS="-DLLAVA_BUILD=OFF -DGGML_METAL=OFF -DGGML_BLAS=OFF ${CMAKE_ARGS:-}"
    patiently "compiling llama.cpp" "$venv/bin/pip" wheel --no-cache-dir --no-deps --no-binary llama-cpp-python \
        --config-settings "cmake.define.CMAKE_PROJECT_llama.cpp_INCLUDE=$trim" --wheel-dir "$venv/wheels" "$llama"
    patiently "installing llama.cpp" "$venv/bin/pip" install --no-index --no-deps --find-links "$venv/wheels" "$llama"
fi

echo "Installing jostle and its Python libraries${3:+, with the test tools}."
patiently "installing libraries" "$venv/bin/pip" install --editable ".${3:-}"
