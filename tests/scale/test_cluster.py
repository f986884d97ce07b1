"""A real Dask scheduler and worker processes, all on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client
from support import blobs, coco, write, write_masks

from label_audit import AuditError, audit
from label_audit.execution import cluster

# Each runs in a worker before it starts.
DIES_AT_ITS_THIRD_MASK = """
import itertools, os, label_audit.formats.masks as masks
read, calls = masks._read_mask, itertools.count()
masks._read_mask = lambda *given: os.kill(os.getpid(), 9) if next(calls) == 2 else read(*given)
"""
LACKS_THE_PACKAGE = "import sys\nsys.modules['label_audit'] = None"
LACKS_THE_DATA = (
    "import label_audit.decoding.storage as storage\nstorage.exists = lambda path: False"
)


@pytest.fixture
def start(tmp_path):
    """Starts a scheduler, and a worker for each preload. Gives the address and the workers."""
    with ExitStack() as running:

        def dask(*words):
            command = [
                sys.executable,
                "-m",
                "dask",
                *words,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
            ]
            command += ["--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            running.callback(lambda: (process.kill(), process.wait()))
            return process

        def start_cluster(*preloads):
            file = tmp_path / "scheduler.json"
            dask("scheduler", "--port", "0", "--scheduler-file", file)
            with Client(scheduler_file=file, timeout=120) as client:
                scripts = [
                    write(tmp_path / f"preload{n}.py", code) for n, code in enumerate(preloads)
                ]
                address = client.scheduler.address
                workers = [
                    dask("worker", address, "--nthreads", "1", "--no-nanny", "--preload", path)
                    for path in scripts
                ]
                if workers:
                    client.wait_for_workers(len(workers), 120)
            return address, workers

        yield start_cluster


def test_the_same_report_though_a_worker_is_killed_in_mid_run(start):
    masks = blobs([0, 1, 2], 600)
    masks[::50, 0, 0] = 9
    write_masks("m", masks)
    write("c/train.json", coco())
    write("c/captions.json", {})
    address, (sound, doomed) = start("", DIES_AT_ITS_THIRD_MASK)
    for path in ("m", "c"):
        assert (
            audit(path, num_classes=3, scheduler=address).to_dict()
            == audit(path, num_classes=3, jobs=1).to_dict()
        )
    assert (sound.poll(), doomed.wait(10)) == (None, -9)


@pytest.mark.parametrize(
    ("preloads", "words"),
    [
        ([LACKS_THE_PACKAGE], "lacks label-audit"),
        ([LACKS_THE_DATA], "cannot see"),
        ([], "no workers"),
        ([DIES_AT_ITS_THIRD_MASK], "no workers"),
    ],
    ids=["package", "data", "no worker", "the last worker dies"],
)
def test_a_cluster_that_cannot_do_the_work_is_exit_2(preloads, words, start, cli, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 5)
    status, out, err = cli(
        f"masks {write_masks('m', blobs([0, 1]))} -n 2 --scheduler {start(*preloads)[0]}"
    )
    assert (status, out, words in err) == (2, "", True)


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 1)
    with socket.socket() as ours, pytest.raises(AuditError, match="cannot reach"):
        ours.bind(("127.0.0.1", 0))  # held, and not listening
        audit(
            write("a.json", coco()),
            num_classes=4,
            scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}",
        )
