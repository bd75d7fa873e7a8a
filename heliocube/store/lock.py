"""One writer at a time, on any file system whose listings are up to date.

Each writer puts down a lease under a name of its own, and then looks for others. Of two that
overlap, the later sees the earlier, so both cannot go on. No file is ever fought over, so this
needs neither ``flock`` nor a conditional write, which object stores and cluster disks often lack.
"""

import contextlib
import dataclasses
import json
import os
import socket
import threading
import time
import uuid
from pathlib import Path
from typing import Self

import psutil

from heliocube.errors import InputError
from heliocube.store.folder import PARTIAL, WORK, Folder

RENEW_SECONDS = 15
EXPIRE_SECONDS = 120
# How long to wait for a writer that started at the same moment to give way.
TIE_SECONDS = 10
_PREFIX = "lock"


@dataclasses.dataclass(frozen=True)
class Lease:
    """A process's claim to a folder. It is not `held` until the process has found no rival."""

    token: str
    host: str
    pid: int
    started: float
    renewed: float
    held: bool = True

    def is_alive(self) -> bool:
        """Tell whether its process still runs. On another machine, only its age can say."""
        if self.host != socket.gethostname():
            return time.time() - self.renewed < EXPIRE_SECONDS
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < 2
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


class Lock:
    """Hold a folder for writing, creating it if need be. A dead writer's lease is cleared.

    With `tidy`, the work folder is removed at the end if it is empty.
    """

    def __init__(self, folder: Folder, *, tidy: bool = True) -> None:
        self.folder = folder
        self.token = uuid.uuid4().hex
        self._file = f"{WORK}/{_PREFIX}-{self.token}"
        self._tidy = tidy
        self._made = not folder.exists()
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def check(self) -> None:
        """Raise if the lease was lost, as it may be while a machine sleeps."""
        if not self.folder.exists(self._file):
            raise InputError(f"{self.folder.name} was taken over by another writer")

    def __enter__(self) -> Self:
        if self.folder.local and Path(self.folder.root).is_file():
            raise InputError(f"{self.folder.name} is a file, not a folder")
        self.folder.require_inside([WORK])
        try:
            self._claim()
            self._wait_until_alone()
            self._write(held=True)
        except BaseException:
            self.folder.remove(self._file)
            raise
        for name in self.folder.entries(WORK):
            if name.endswith(PARTIAL):
                self.folder.remove(f"{WORK}/{name}")
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        self.folder.remove(self._file)
        if self._tidy:
            self.folder.prune(WORK)
        if self._made:
            self.folder.prune()

    def _write(self, *, held: bool) -> None:
        started = psutil.Process().create_time()
        lease = Lease(self.token, socket.gethostname(), os.getpid(), started, time.time(), held)
        self.folder.write(self._file, json.dumps(dataclasses.asdict(lease)).encode())

    def _claim(self) -> None:
        # Another writer's tidying can take the work folder, or the half-written lease, away.
        for _ in range(10):
            with contextlib.suppress(FileNotFoundError, FileExistsError):
                return self._write(held=False)
        return self._write(held=False)

    def _wait_until_alone(self) -> None:
        """Give way to a holder, or to a rival with a lower token; wait for others to give way."""
        deadline = time.monotonic() + TIE_SECONDS
        while rivals := self._rivals():
            first = min(rivals, key=lambda lease: (not lease.held, lease.token))
            if first.held or first.token < self.token or time.monotonic() > deadline:
                raise InputError(
                    f"{self.folder.name} is being written by another process "
                    f"({first.pid} on {first.host}); wait for it to end"
                )
            time.sleep(0.01)

    def _rivals(self) -> list[Lease]:
        """List the other live leases, and delete the dead."""
        alive = []
        for name in self.folder.entries(WORK):
            file = f"{WORK}/{name}"
            if name.startswith(_PREFIX) and not name.endswith(PARTIAL) and file != self._file:
                lease = self._read(file)
                if lease is not None and lease.is_alive():
                    alive.append(lease)
                else:
                    self.folder.remove(file)
        return alive

    def _read(self, file: str) -> Lease | None:
        try:
            return Lease(**json.loads(self.folder.read(file) or b""))
        except ValueError, TypeError:  # Just released, or cut short by a loss of power.
            return None

    def _renew(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with contextlib.suppress(OSError):
                if self.folder.exists(self._file):
                    self._write(held=True)
