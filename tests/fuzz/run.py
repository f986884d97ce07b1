"""Fuzz one parser with atheris: `python tests/fuzz/run.py TARGET [SECONDS]`."""

import os
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
with atheris.instrument_imports(
    include=["label_audit.decoding", "label_audit.formats", "label_audit.mapping"]
):
    from fuzz.seeds import SEEDS
    from fuzz.targets import TARGETS

if __name__ == "__main__":
    name, seconds = sys.argv[1], [*sys.argv, 600][2]
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-"))
    os.chdir(folder)
    (folder / "corpus").mkdir()
    for number, seed in enumerate(SEEDS[name]):
        (folder / f"corpus/{number}").write_bytes(seed)
    print(f"a failing input will be left in {folder}")
    atheris.Setup(
        [name, "corpus", f"-max_total_time={seconds}", "-timeout=10", "-max_len=2048"],
        TARGETS[name],
    )
    atheris.Fuzz()
