"""The files of ``memory://``, for one thread at a time.

fsspec's own file system fails if one thread adds a file while another opens one, and it overwrites
a file in place, where a reader may find it empty.
"""

import functools
import threading
from collections.abc import Callable

from fsspec.implementations.memory import MemoryFileSystem

_TURN = threading.RLock()


def _in_turn[**P, R](method: Callable[P, R]) -> Callable[P, R]:
    @functools.wraps(method)
    def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        with _TURN:
            return method(*args, **kwargs)

    return locked


class LockedMemory(MemoryFileSystem):
    """The same files as fsspec's, with a lock on each call that a `Folder` makes."""

    cat_file = _in_turn(MemoryFileSystem.cat_file)
    cp_file = _in_turn(MemoryFileSystem.cp_file)
    exists = _in_turn(MemoryFileSystem.exists)
    find = _in_turn(MemoryFileSystem.find)
    ls = _in_turn(MemoryFileSystem.ls)
    open = _in_turn(MemoryFileSystem.open)
    pipe_file = _in_turn(MemoryFileSystem.pipe_file)
    rm_file = _in_turn(MemoryFileSystem.rm_file)
