import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from heliocube import InputError
from heliocube.store.folder import WORK, Folder
from heliocube.store.lock import EXPIRE_SECONDS, Lock

WRITERS = 4


def leave_lease(folder, **changes):
    lease = {"token": "0", "host": socket.gethostname(), "pid": 1, "started": 0, "renewed": 0}
    folder.write(f"{WORK}/lock-0", json.dumps(lease | changes).encode())


@pytest.mark.parametrize("scheme", ["", "memory://"])
@pytest.mark.parametrize("dead_lease", [False, True])
def test_of_writers_that_start_together_exactly_one_goes_on(tmp_path, scheme, dead_lease):
    folder, together = Folder(f"{scheme}{tmp_path}/s"), threading.Barrier(WRITERS, timeout=60)

    def contend(_):
        together.wait()
        try:
            with Lock(folder):
                together.wait()
        except InputError:
            together.wait()
            return False
        return True

    with ThreadPoolExecutor(WRITERS) as pool:
        for _ in range(25):
            if dead_lease:
                leave_lease(folder)
            assert sum(pool.map(contend, range(WRITERS))) == 1
    assert not folder.entries(WORK)


def test_another_machine_s_lease_holds_until_it_expires(tmp_path):
    folder = Folder(tmp_path)
    leave_lease(folder, host="elsewhere", renewed=time.time())
    with pytest.raises(InputError, match="1 on elsewhere"), Lock(folder):
        pass
    leave_lease(folder, host="elsewhere", renewed=time.time() - EXPIRE_SECONDS)
    with Lock(folder) as lock:
        assert folder.entries(WORK) == [f"lock-{lock.token}"]
        folder.remove(WORK)
        with pytest.raises(InputError, match="taken over"):
            lock.check()
