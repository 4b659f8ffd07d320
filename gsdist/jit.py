"""Numba compilation with a disk cache that also works from a read-only install."""

import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import intrinsic

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_REORDERED = {"reassoc", "contract", "nsz", "arcp"}


def _private_cache_folder() -> Path:
    """A lasting folder that no other user can write: Numba unpickles what it finds there."""
    folder = Path(tempfile.gettempdir()) / f"gsdist-numba-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    private = stat.S_ISDIR(status.st_mode) and not status.st_mode & 0o077
    return folder if private and status.st_uid == os.getuid() else Path(tempfile.mkdtemp())


def jit(function: Callable[..., Any], *, reorder: bool = True) -> Callable[..., Any]:
    """Compile `function` on first call.

    Numba's cache sees changes to the function's own file only, so compiled functions that call
    each other belong in one file.
    """
    fastmath = _REORDERED if reorder else False
    decorate = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)
    try:
        return decorate(function)
    except RuntimeError:  # neither the package nor the home folder is writable
        setattr(numba.config, "CACHE_DIR", str(_private_cache_folder()))  # noqa: B010
        return decorate(function)


def _popcount(typing_context: Any, word: Any) -> Any:
    """The number of set bits of an integer, in its own type. For compiled functions only."""
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


popcount: Any = intrinsic(_popcount)
