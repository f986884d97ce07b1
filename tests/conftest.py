import json
import os
import shlex
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from label_audit import cli as command_line

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def prose(self):
        """The output, with its wrapping undone."""
        return " ".join(self.out.split())


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for name in ("COLUMNS", "NO_COLOR", "FORCE_COLOR", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LABEL_AUDIT_DEBUG", "1")


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process."""

    def run(line, *more):
        capsys.readouterr()
        status = command_line.run([*shlex.split(line), *more])
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def needed():
    """What `.ci/run` installs is required in CI, and elsewhere a reason to skip."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
        return found

    return check


@pytest.fixture
def sarif_schema(needed):
    with open(needed(os.environ.get("SARIF_SCHEMA"), "SARIF_SCHEMA, the schema's path")) as file:
        return json.load(file)
