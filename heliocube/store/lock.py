"""One writer at a time, on any file system.

The lock is a lease and not ``flock``, which object stores and many cluster file systems lack.
"""

import contextlib
import json
import os
import socket
import threading
import time
import uuid
from typing import Any, Self

import psutil

from heliocube.errors import InputError
from heliocube.store.folder import WORK, Folder

LOCK = f"{WORK}/lock"
RENEW_SECONDS = 15
EXPIRE_SECONDS = 120


def _is_alive(holder: dict[str, Any]) -> bool:
    if holder["host"] != socket.gethostname():
        return bool(time.time() - holder["renewed"] < EXPIRE_SECONDS)
    try:
        process = psutil.Process(holder["pid"])
        same = abs(process.create_time() - holder["started"]) < 2
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Lock:
    """Hold a folder for writing, creating it if need be. A dead writer's lease is taken over."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.token = uuid.uuid4().hex
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def _lease(self) -> dict[str, Any]:
        return {
            "token": self.token,
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "started": psutil.Process().create_time(),
            "renewed": time.time(),
        }

    def _take(self) -> bool:
        self.folder.make(WORK)
        lease = json.dumps(self._lease()).encode()
        try:
            self.folder.fs.pipe_file(self.folder.path(LOCK), lease, mode="create")
        except FileExistsError:
            return False
        return True

    def _is_mine(self) -> bool:
        return bool((self.folder.read_json(LOCK) or {}).get("token") == self.token)

    def _renew(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with contextlib.suppress(OSError):
                if self._is_mine():
                    self.folder.write_json(LOCK, self._lease())

    def check(self) -> None:
        """Raise if the lease was lost, as it may be while a machine sleeps."""
        if not self._is_mine():
            raise InputError(f"{self.folder.name} was taken over by another writer")

    def __enter__(self) -> Self:
        self._made = not self.folder.exists()
        if not self._take():
            time.sleep(0.05)  # A lease just created may not hold its text yet.
            holder = self.folder.read_json(LOCK)
            if holder and _is_alive(holder):
                raise InputError(
                    f"{self.folder.name} is being written by another process "
                    f"({holder['pid']} on {holder['host']}); wait for it to end"
                )
            self.folder.remove(LOCK)
            if not self._take():
                raise InputError(f"{self.folder.name} is being written by another process")
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        if self._is_mine():
            self.folder.remove(LOCK)
            self.folder.prune(WORK)
            if self._made:
                self.folder.prune()
