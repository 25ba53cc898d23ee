"""The compiled kernels, as a device that llama.cpp can load a model onto."""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path

import llama_cpp

from jostle.store.errors import InputError

_Callback = ctypes.CFUNCTYPE(None)


class Device:
    def __init__(self, library: Path, packed: Path, threads: int, alive: Callable[[], None]) -> None:
        """`packed` is the folder for one model's packed weights. `alive` is called now and then during a long call."""
        self._library = ctypes.CDLL(str(library))
        self._library.jostle_open.restype = ctypes.c_void_p
        self._library.jostle_error.restype = self._library.jostle_foreign.restype = ctypes.c_char_p
        self._library.jostle_peak_rate.restype = ctypes.c_double
        self._alive = _Callback(alive)
        self.handle = ctypes.c_void_p(self._library.jostle_open(os.fsencode(packed), threads, self._alive))
        if not self.handle:
            raise InputError(f"The kernels do not fit llama-cpp-python {llama_cpp.__version__}. Install jostle again.")

    def close(self) -> None:
        self._library.jostle_close(self.handle)

    @property
    def error(self) -> str:
        """The reason for the latest failed call, if the kernels know it."""
        return os.fsdecode(self._library.jostle_error(self.handle))

    @property
    def foreign(self) -> list[str]:
        """The operations so far that were left to ggml, and whose rounding may depend on the batch or the build."""
        return os.fsdecode(self._library.jostle_foreign(self.handle)).split()

    def peak_rate(self) -> float:
        """Measures how many 8-bit multiply-adds a second the threads can do when they never wait for memory."""
        return float(self._library.jostle_peak_rate(self.handle))
