"""Times label-audit beside the usual tools, on workloads that it generates.

Run it with a Python that has label-audit[dev]. The peers go into an environment of their own.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import workloads

HERE = Path(__file__).resolve().parent
PEERS = ("pycocotools", "hotcoco", "panlabel", "numpy", "Pillow", "nibabel", "click", "rich")
# Bytecode is cached, as it is for any installed package.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
Command = Sequence[object]


class Case(NamedTuple):
    title: str
    workload: str | None
    arguments: str  # {} is the workload's folder
    peers: dict[str, tuple[str, float | None]]  # by name: its command, and the target ratio


_COCO = "coco {}/train.json -n "
_UNIQUE = "usual pillow {}"
CASES = {
    "coco": Case(
        "COCO, 860,001 annotations",
        "coco",
        _COCO + "81",
        {
            "pycocotools": ("usual pycocotools {}", 5),
            "hotcoco": ("coco healthcheck {}/train.json", 5),
            "panlabel": ("panlabel validate --format coco {}/train.json", 1.5),
        },
    ),
    "palette": Case(
        "5,000 palette masks",
        "palette",
        "masks {} -n 21 --ignore-index 255",
        {"np.unique": (_UNIQUE, 6)},
    ),
    "street": Case(
        "500 masks of 2048 x 1024",
        "street",
        "masks {} -n 19 --ignore-index 255",
        {"np.unique": (_UNIQUE, 3)},
    ),
    "yolo": Case(
        "100,000 YOLO files", "yolo", "yolo {}/data.yaml", {"np.loadtxt": ("usual loadtxt {}", 6)}
    ),
    "voc": Case(
        "17,125 VOC files", "voc", "voc {} -n 21", {"ET.parse": ("usual elementtree {}", 1)}
    ),
    "nifti": Case(
        "4 NIfTI volumes, 512 x 512 x 300",
        "nifti",
        "masks {} -n 19",
        {"nibabel": ("usual nibabel {}", 3)},
    ),
    "start": Case(
        "the README's example",
        None,
        f"coco {HERE.parent}/examples/street/train.json -n 3",
        {"imports alone": ("imports", 1 / 1.5)},
    ),
    "noise": Case(
        "500 masks of pure noise", "noise", "masks {} -n 19", {"np.unique": (_UNIQUE, None)}
    ),
    "bad": Case(
        "COCO, every label out of range",
        "coco",
        _COCO + "1",
        {"the sound audit": ("label-audit " + _COCO + "81", None)},
    ),
}


def install_peers(folder: Path) -> Path:
    if not (folder / "bin/panlabel").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PEERS], check=True)
    return folder / "bin"


def spell(command: str, folder: Path | None, peers: Path) -> list[object]:
    program, *rest = (word.format(folder) for word in command.split())
    starts: dict[str, list[object]] = {
        "label-audit": [Path(sys.executable).with_name("label-audit")],
        "usual": [peers / "python", HERE / "usual.py"],
        "imports": [peers / "python", "-c", "import numpy, click, rich.console, rich.table"],
    }
    return [*starts.get(program, [peers / program]), *rest]


def start(command: Command, out: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    words = list(map(str, command))
    return subprocess.Popen(words, stdout=out, stderr=subprocess.DEVNULL, env=ENVIRONMENT)


def seconds(command: Command) -> float:
    began = time.perf_counter()
    if start(command).wait() not in (0, 1):
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - began


def peak_mib(command: Command) -> float:
    """The resident memory of all processes together, sampled in a run that is not timed."""
    child, peak = start(command), 0
    while child.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(child.pid)
            peak = max(peak, sum(p.memory_info().rss for p in [parent, *parent.children(True)]))
        time.sleep(0.003)
    return peak / 2**20


def check_counts(ours: Command, theirs: Sequence[Command], truth: dict[str, int]) -> None:
    report = json.loads(start([*ours, "--output-format", "json"], subprocess.PIPE).communicate()[0])
    found = [{str(row["value"]): row["count"] for row in report["labels"]}]
    counting = [command for command in theirs if HERE / "usual.py" in command]
    found += [
        json.loads(start([*c, "--count"], subprocess.PIPE).communicate()[0]) for c in counting
    ]
    if any(counts != truth for counts in found):
        raise SystemExit(f"the counts do not agree: {ours}")


def compare(case: Case, options: argparse.Namespace, peers: Path) -> None:
    folder, truth = (
        workloads.ensure(options.work, case.workload, options.scale)
        if case.workload
        else (None, None)
    )
    ours = spell(f"label-audit {case.arguments}", folder, peers)
    theirs = [spell(command, folder, peers) for command, _ in case.peers.values()]
    if truth:
        check_counts(ours, theirs, truth)
    memory = peak_mib(ours)
    # The commands take turns, so that a slow minute of the machine falls on all of them.
    runs = options.runs * (1 if case.workload else 5)
    best, *others = map(
        min, zip(*([seconds(c) for c in [ours, *theirs]] for _ in range(runs)), strict=True)
    )
    for (name, (_, target)), other in zip(case.peers.items(), others, strict=True):
        verdict = (
            ""
            if target is None
            else f"{target:.2g}x, {'met' if other / best >= target else 'MISSED'}"
        )
        cells = (
            case.title,
            f"{best:.2f} s",
            f"{memory:.0f} MiB",
            name,
            f"{other:.2f} s",
            f"{other / best:.2f}x",
            verdict,
        )
        print("| " + " | ".join(cells) + " |", flush=True)


def growth(case: Case, options: argparse.Namespace, peers: Path) -> None:
    figures = []
    for scale in (options.scale, 10 * options.scale):
        folder, _ = workloads.ensure(options.work, str(case.workload), scale)
        command = spell(f"label-audit {case.arguments}", folder, peers)
        figures.append((peak_mib(command), min(seconds(command) for _ in range(options.runs))))
    (small_memory, small), (large_memory, large) = figures
    print(
        f"| {case.title} | {large / small:.1f}x | {small_memory:.0f} MiB | "
        f"{large_memory:.0f} MiB |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--work", type=Path, default=Path(tempfile.gettempdir()) / "label-audit-benchmarks"
    )
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every workload's size")
    parser.add_argument("--growth", action="store_true", help="compare with ten times the size")
    options = parser.parse_args()
    peers, cases = install_peers(options.work / "peers"), [CASES[name] for name in options.only]
    if options.growth:
        print("| Workload | Time at 10x the size | Memory | Memory at 10x |\n|---|--:|--:|--:|")
        for case in (case for case in cases if case.workload):
            growth(case, options, peers)
        return
    print("| Workload | label-audit | Memory | Beside | Its time | Speed-up | Target |")
    print("|---|--:|--:|---|--:|--:|---|")
    for case in cases:
        compare(case, options, peers)


if __name__ == "__main__":
    main()
