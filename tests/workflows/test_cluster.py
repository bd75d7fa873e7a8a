"""Both jobs on real worker processes, and on an object store."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import dask
import psutil
import pytest
import xarray as xr
from distributed import Client

import heliocube as hc
from heliocube import store
from heliocube.parallel import n_threads
from heliocube.workflows.cluster import LOCAL_CLUSTER, computing

# The tests cut a short store into many chunks.
pytestmark = pytest.mark.filterwarnings("ignore:The specified chunks separate")


@pytest.fixture(autouse=True)
def no_reports(monkeypatch):
    monkeypatch.setattr("heliocube.workflows.wind.wind_report", lambda *args: "")
    monkeypatch.setattr("heliocube.workflows.sun.sun_report", lambda *args: "")
    monkeypatch.setattr("heliocube.workflows.wind.CHUNK_ROWS", 1000)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    hc.simulate.wind(300).drop_vars("true_family").to_pandas().to_csv(folder / "wind.csv")
    hc.ingest(folder / "wind.csv", folder / "wind")
    hc.ingest(hc.simulate.sun(8, cadence="2D", size=384), folder / "sun")
    return folder


def same(first, second):
    xr.testing.assert_equal(hc.open(f"{first}/result.zarr"), hc.open(f"{second}/result.zarr"))


def test_local_workers_change_nothing(cli, inputs, tmp_path):
    assert cli("wind", inputs / "wind", "--out", tmp_path / "a").exit_code == 0
    assert cli("wind", inputs / "wind", "--out", tmp_path / "b", "--workers", 2).exit_code == 0
    same(tmp_path / "a", tmp_path / "b")


def test_local_workers_take_one_core_each_and_listen_to_this_machine_alone():
    with computing(workers=2):
        assert dask.delayed(n_threads)().compute() == 1
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        ports = [c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"]
    assert {address.ip for address in ports} == {"127.0.0.1"}
    assert 8787 not in {address.port for address in ports}


@pytest.mark.parametrize("job", ["wind", "sun"])
def test_a_job_survives_the_loss_of_a_worker(cli, inputs, tmp_path, job):
    assert cli(job, inputs / job, "--out", tmp_path / "a").exit_code == 0
    with Client(n_workers=2, set_as_default=False, **LOCAL_CLUSTER) as client:
        pids, killed = client.run(os.getpid), []

        def kill_one_at_work():
            for _ in range(6000):
                if busy := [address for address, tasks in client.processing().items() if tasks]:
                    os.kill(pids[busy[0]], signal.SIGKILL)
                    return killed.append(busy[0])
                time.sleep(0.01)

        killer = threading.Thread(target=kill_one_at_work)
        killer.start()
        ran = cli(
            job, inputs / job, "--out", tmp_path / "b", "--scheduler", client.scheduler.address
        )
        killer.join()
    assert killed
    assert ran.exit_code == 0
    same(tmp_path / "a", tmp_path / "b")


INTERRUPTED = """
import os, signal, time, dask
from heliocube.cli import main
from heliocube.io import cubes

def ingest(*args, **options):
    press = dask.delayed(os.killpg)(os.getpgrp(), signal.SIGINT)
    dask.compute([dask.delayed(lambda _, n: time.sleep(1))(press, n) for n in range(100)])

cubes.ingest = ingest
signal.signal(signal.SIGINT, signal.default_int_handler)
main(["ingest", "x", "--store", "s", "--workers", "1"])
"""


def test_ctrl_c_with_workers_prints_no_traceback():
    command = [sys.executable, "-c", INTERRUPTED]
    ran = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
    assert ran.returncode in (1, 130)
    assert ran.stderr.strip() in ("", "Aborted!")


@pytest.fixture
def bucket(monkeypatch):
    """A bucket on an S3 server of our own. The dummy keys stop any search for real ones."""
    import s3fs
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    s3fs.S3FileSystem().mkdir("cubes")
    yield "s3://cubes"
    server.stop()


def test_stores_and_outputs_on_s3(cli, inputs, bucket, tmp_path):
    import s3fs

    assert cli("ingest", inputs / "wind.csv", "--store", f"{bucket}/wind.zarr").exit_code == 0
    xr.testing.assert_equal(hc.open(f"{bucket}/wind.zarr"), hc.open(inputs / "wind"))
    with store.transaction(f"{bucket}/wind.zarr"):
        assert (
            "another process"
            in cli("ingest", inputs / "wind.csv", "--store", f"{bucket}/wind.zarr").output
        )
    dead = {"token": "0", "host": "elsewhere", "pid": 1, "started": 0, "renewed": 0}
    s3fs.S3FileSystem().pipe("cubes/out/.heliocube-work/lock-0", json.dumps(dead).encode())
    s3fs.S3FileSystem().pipe("cubes/out/report.html.mine", b"kept")
    for out in (tmp_path, f"{bucket}/out", f"{bucket}/out"):
        assert cli("wind", f"{bucket}/wind.zarr", "--out", out).exit_code == 0
    same(tmp_path, f"{bucket}/out")
    assert (
        s3fs.S3FileSystem().cat("cubes/out/classes.csv") == (tmp_path / "classes.csv").read_bytes()
    )
    held = {Path(name).name for name in s3fs.S3FileSystem().ls("cubes/out", refresh=True)}
    assert held == {"report.html.mine", *(path.name for path in tmp_path.iterdir())}
    assert cli("info", f"{bucket}/out/result.zarr", "--check").exit_code == 0

    images = hc.simulate.sun(2, size=64)
    hc.ingest(images, f"{bucket}/sun.zarr")
    xr.testing.assert_equal(
        hc.open(f"{bucket}/sun.zarr").magnetogram.variable, images.magnetogram.variable
    )
