"""Compiled kernels: built on first use, cached on disk, and never undone by a missing or damaged cache."""

import enum
import hashlib
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.dispatcher import Dispatcher

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _announce(message: str) -> None:
    logging.getLogger("medsift").info(message)


@cache
def _borrowed_source(module: str) -> str:
    """A digest of the other modules whose kernels and enums `module` uses, which Numba would not watch."""
    lenders = {
        value.__module__
        for value in vars(sys.modules[module]).values()
        if isinstance(value, Dispatcher | enum.EnumType)
    }
    digest = hashlib.sha256()
    for lender in sorted(name for name in lenders if name != module and name.startswith("medsift.")):
        digest.update(Path(str(sys.modules[lender].__file__)).read_bytes() + _borrowed_source(lender).encode())
    return digest.hexdigest()


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _borrowed_source(self._py_func.__module__))

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, target_context)
        except Exception:  # A damaged file fails in whatever way unpickling it happens to.
            compiled = None
            with suppress(OSError):
                self.flush()
        if compiled is None:
            _announce("Compiling for this machine. This happens once; later runs start quickly.")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, target_context: Any) -> None:
        _announce("Compiling for this machine. To keep the result, set NUMBA_CACHE_DIR to a writable folder.")


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with these options, free of the GIL and cached where there is somewhere to write."""

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        if isinstance(dispatcher, Dispatcher):
            try:
                vars(dispatcher)["_cache"] = _ForgivingCache(function)
            except RuntimeError:  # No folder is writable.
                vars(dispatcher)["_cache"] = _NoCache()
        return cast(Function, dispatcher)

    return decorate


def kernel(function: Function) -> Function:
    """A kernel that Python calls. It allocates nothing, which spares it reference counting and compiles quicker."""
    return compiled(_nrt=False)(function)


def helper(function: Function) -> Function:
    """A function that only kernels call. It allocates nothing, and is cached as part of its callers."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))


# Widens a value read from an array. Numba compiles a helper again for every mix of integer widths that it is given.
as_int = cast(Callable[[Any], int], np.int64)
