"""The coding agents that an operator may install: where they are, and how a sandbox gets them."""

import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypedDict

from sandbox.isolation import Job, start
from sigmabench.errors import PlatformFault
from sigmabench.limits import Limits

_INSIDE = "/runtime/coding-agent"
_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")
_VERSION_SECONDS = 60


class ProgramUnusable(PlatformFault):
    """Its first argument is for the entrant. The second may name the operator's paths."""

    def __str__(self) -> str:
        return ": ".join(self.args)


class Installed(NamedTuple):
    mounts: dict[str, Path]
    """The program's own files and no others, by their path inside the sandbox."""
    executable: str
    version: str


class ProgramReport(TypedDict):
    title: str
    installed: bool
    version: str | None
    problem: str | None


@dataclass(frozen=True)
class Program:
    title: str
    command: str
    variable: str
    """The environment variable that names the program where it is not on the PATH."""
    package: str

    def path(self) -> Path | None:
        named = os.environ.get(self.variable)
        path = shutil.which(Path(named).expanduser() if named else self.command)
        return Path(path).resolve() if path else None

    def installed(self, backend: str | None = None) -> Installed:
        """Runs it in the sandbox to learn its version."""
        if not (path := self.path()):
            advice = f"run `npm install -g {self.package}`, or let {self.variable} name its executable"
            raise ProgramUnusable(f"{self.title} is not installed", advice)
        mounts, executable = self._layout(path)
        job = Job(command=[executable, "--version"], limits=Limits(), mounts=mounts, audience=None)
        with start(job, backend) as running:
            running.wait(_VERSION_SECONDS)
        if running.exit_code != 0 or not (version := _VERSION.search(running.output)):
            advice = f"{path} must be the native program, as the sandbox has no Node.js"
            raise ProgramUnusable(
                f"{self.title} does not run in the sandbox", advice, running.output.strip()[-300:]
            )
        return Installed(mounts, executable, version[0])

    def checkup(self, backend: str | None) -> ProgramReport:
        report = ProgramReport(
            title=self.title, installed=self.path() is not None, version=None, problem=None
        )
        try:
            report["version"] = self.installed(backend).version
        except PlatformFault as error:
            report["problem"] = str(error)
        return report

    def _layout(self, path: Path) -> tuple[dict[str, Path], str]:
        """Claude Code is one file. Codex is a folder with a manifest, which npm puts behind a script."""
        top, native = path.parent.parent, "codex-linux-*/vendor/*/codex-package.json"
        manifests = [*top.glob("codex-package.json"), *top.glob(f"node_modules/@openai/{native}")]
        manifests += top.parent.glob(native)
        if not manifests:
            return {f"{_INSIDE}/{self.command}": path}, f"{_INSIDE}/{self.command}"
        entrypoint = json.loads(manifests[0].read_bytes())["entrypoint"]
        return {_INSIDE: manifests[0].parent}, f"{_INSIDE}/{entrypoint}"


PROGRAMS = {
    "claude-code": Program("Claude Code", "claude", "SIGMABENCH_CLAUDE_CODE", "@anthropic-ai/claude-code"),
    "codex": Program("Codex", "codex", "SIGMABENCH_CODEX", "@openai/codex"),
}
