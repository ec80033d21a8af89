"""Tiny simulated seasons in real homes, and the command line as a user calls it."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import tomllib
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomli_w
import zstandard
from click.testing import CliRunner
from filelock import FileLock

from pipelines.cli.main import main
from sigmabench.home import Home
from sigmabench.markets.fx.simulate import PLANTED, write_simulation

COMMAND = [sys.executable, "-m", "pipelines.cli"]
CLAIM = ["--claim", "no-edge", "--effect", "0", "--interval", "-1", "1"]


def edit_season(path, change):
    values = tomllib.loads(path.read_text())
    change(values)
    path.write_text(tomli_w.dumps(values))


@contextmanager
def dbn_records(path, dtype):
    """The records of a compressed DBN file, which is written again with whatever was changed in them."""
    data = bytearray(zstandard.open(path).read())
    yield np.frombuffer(data, dtype, offset=8 + int.from_bytes(data[4:8], "little"))
    path.write_bytes(zstandard.compress(bytes(data)))


def tiny_simulation(folder, tasks=("E1", "H1"), seed=7, **options):
    path = write_simulation(folder, seed=seed, size="tiny", world=PLANTED, **options)
    edit_season(path, lambda values: values.update(tasks={task: {} for task in tasks}))
    return path


def write_bundle(folder, body="return 4e-7", data="DataSpec()"):
    """A bundle whose `on_bar` has this body."""
    folder.mkdir(parents=True, exist_ok=True)
    head = f"from sigmabench.sdk import DataSpec, Strategy\n\n\nclass Entry(Strategy):\n    data = {data}\n\n"
    method = "    def on_bar(self, bar, ticks):\n" + textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    (folder / "main.py").write_text(f"{head}{method}\n\n\nSTRATEGY = Entry\n")
    return folder


@dataclass
class Bench:
    """A folder that holds a home, and in `tiny/` a season's vendor files."""

    folder: Path

    @property
    def home(self):
        return self.folder / "home"

    @property
    def season_file(self):
        return self.folder / "tiny" / "season.toml"

    @property
    def stored_season(self):
        return Home(self.home).season("tiny")

    def __call__(self, *arguments, code=0):
        """Run a command in this process with --json, check its exit code, and return what it printed."""
        result = self.invoke(*arguments, "--json")
        assert result.exit_code == code, result.output
        return json.loads(result.stdout)

    def invoke(self, *arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), env={"SIGMABENCH_HOME": str(self.home)})

    def spawn(self, *arguments, **options):
        """Start a command as a process of its own."""
        environment = os.environ | {"SIGMABENCH_HOME": str(self.home)} | options.pop("env", {})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment, **pipes | options)

    def start(self, task="E1", entrant="ada", *more):
        return self("run", "start", "tiny", task, "--entrant", entrant, *more)["run"]

    def copy(self, folder):
        """An independent copy, which is far quicker than building again."""
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        home = Home(folder / "home")
        for season in map(home.season, home.season_names()):
            home.keep_season(season.settings, folder / season.path.relative_to(self.folder))
        return Bench(folder)


def built_once(tmp_path_factory, name, build):
    """A bench that `build` makes in a folder. xdist's first worker builds it, and each gets a copy."""
    own = tmp_path_factory.mktemp(name)
    if "PYTEST_XDIST_WORKER" not in os.environ:
        build(own)
        return Bench(own)
    shared = tmp_path_factory.getbasetemp().parent / name
    with FileLock(shared.with_suffix(".lock")):
        if not (done := shared.with_suffix(".done")).exists():
            shutil.rmtree(shared, ignore_errors=True)
            shared.mkdir()
            build(shared)
            done.touch()
    return Bench(shared).copy(own)
