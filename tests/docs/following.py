"""Following a page as its reader does: each example in turn, in one folder and one shell."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, chdir
from functools import wraps
from pathlib import Path

import pytest
from click.testing import CliRunner

from pipelines.cli.main import main
from tests.docs.examples import examples_of
from tests.support.paths import ROOT
from tests.support.servers import free_port, listening, running

FOLLOWED = set()

installs_system_packages = pytest.mark.skipif(
    os.geteuid() != 0 or not os.environ.get("CI"), reason="it needs root, and CI set to allow that"
)


def follows(*names):
    """The test prepares what the page takes for granted. Whatever it has not run by its end is run then."""
    FOLLOWED.update(names)

    def decorate(test):
        @wraps(test)
        def to_the_end(page, **fixtures):
            test(page, **fixtures)
            page.run()
            assert not page.unused, "the page no longer holds these"

        return pytest.mark.parametrize("page", names, indirect=True)(to_the_end)

    return decorate


class Page(ExitStack):
    def __init__(self, name, folder):
        super().__init__()
        self.name, self.folder = name, folder
        self.left = examples_of(name)
        self.values = {"SEASON": "spring", "TASK": "E1", "TEXT": "'a reason'", "MODEL": "scripted-1"}
        """What stands for each word in capitals. `DIR` is a new folder each time."""
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "SIGMABENCH_HOME": str(folder / "home"),
            "SIGMABENCH_MASTER_KEY_FILE": str(folder / "master.key"),
            "COLUMNS": "200",
        }
        self.typed = ""
        """Each command's standard input."""
        self.has_own_packages = False
        self.names = {}
        """The Python examples' variables."""
        self.runners = {
            "sigmabench serve": self.start,
            "sigmabench ui": self.start,
            "pytest": self.in_checkout,
        }
        """How a command that begins so is run, if not simply in the shell."""
        self.run_python = lambda code: exec(code, self.names)
        self.unused, self._replacements, self._shell_state = set(), {}, ""

    def replace(self, old, new, *, because):
        assert because
        self._replacements[old] = new
        self.unused.add(old)

    def run(self, until=None):
        """Run the examples before the next one that holds `until`, or all. Returns what commands printed."""
        printed = []
        while self.left and not (until and until in self.left[0].text):
            language, text = self.left.pop(0)
            if language == "python":
                self.run_python(text)
            else:
                command = self._as_run(text)
                runner = next((run for start, run in self.runners.items() if command.startswith(start)), None)
                printed.append((runner or self.shell)(command) or "")
        assert self.left or not until, f"{self.name} has no further {until!r}"
        return "".join(printed)

    def _as_run(self, command):
        for old, new in self._replacements.items():
            if old in command:
                command = command.replace(old, new)
                self.unused.discard(old)
        if "<<" in command:
            return command
        values = self.values | {"DIR": f"folder{len(self.left)}"}
        return re.sub(r"(?<![\w$])[A-Z_]+\b", lambda word: str(values.get(word[0], word[0])), command)

    def shell(self, command, folder=None):
        assert not re.search(r"://(?!(\w+@)?127\.0\.0\.1:)", command), f"it needs a stand-in: {command}"
        unquoted = re.sub(r"'[^']*'|\"(\\.|[^\"])*\"", "", command)
        needs_bash = self._shell_state or self.has_own_packages or re.search(r"[*;>|$\n]", unquoted)
        run = self._in_process if command.startswith("sigmabench ") and not needs_bash else self._in_bash
        with chdir(folder or self.folder):
            code, printed, errors = run(command)
        assert code == 0, f"{command}\n{errors[-3000:]}{printed[-3000:]}"
        assert "Warning" not in errors, f"{command}\n{errors}"
        if re.match(r"export |\w+\(\) ", command):
            self._shell_state += f"{command}\n"
        return printed

    def _in_process(self, command):
        """Most of a short command's time is its imports."""
        words = shlex.split(command)[1:]
        done = CliRunner().invoke(main, words, self.typed, self.environment, catch_exceptions=False)
        return done.exit_code, done.stdout, done.stderr

    def _in_bash(self, command):
        script = ["bash", "-ec", self._shell_state + command]
        done = subprocess.run(script, env=self.environment, input=self.typed, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    def in_checkout(self, command):
        return self.shell(command, ROOT)

    def install(self, command):
        """Into a new environment, with uv's quicker `pip`. The page goes on in the tests' own."""
        self.shell(f"uv venv --quiet --python {sys.executable} installed")
        self.in_checkout(f"uv {command} --quiet --python {self.folder}/installed")
        return self.shell("installed/bin/sigmabench --version")

    def enter_clone(self):
        """Go on in a clone of the last commit, whose own test commands run one quick file."""
        self.shell(f"git clone --quiet {ROOT} clone")
        self.folder /= "clone"
        self.enter_context(chdir(self.folder))
        self.environment["PYTEST_ADDOPTS"] = "tests/pipelines/accounts/test_accounts.py"

    def start(self, command, ready=None):
        """In another terminal, until the page's end. A server gets a port that is free."""
        log = self.folder / f"terminal{len(self.left)}.log"
        if not ready:
            port = free_port()
            command, self.url = f"{command} --port {port}", f"http://127.0.0.1:{port}"
        self.enter_context(
            running(
                ["bash", "-ec", f"{self._shell_state}exec {command}"],
                log,
                ready=lambda: ready in log.read_text() if ready else listening(port),
                cwd=self.folder,
                env=self.environment,
            )
        )
