"""The bubblewrap backend: Linux namespaces around the host's own Python."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from sandbox.isolation.job import SCRATCH, Mount, blanked, sandbox_user
from sigmabench.errors import PlatformFault
from sigmabench.limits import MB, Limits

_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib"),
    *("/usr/share/zoneinfo", "/etc/ld.so.cache"),
)
_PLATFORM_PACKAGES = ("assets", "pipelines", "sandbox", "scoring")
_PYTHON = "/runtime/bin/python"


class Bubblewrap:
    counts_processes = False

    def __init__(
        self, init: Sequence[str], mounts: Sequence[Mount], hidden: Sequence[Path], limits: Limits
    ) -> None:
        bwrap = _program("bwrap", "bubblewrap")
        interpreter, runtime, sites, unused = _host_python(*sys.path)
        self.environment = {"PATH": "/runtime/bin:/usr/bin:/bin", "PYTHONPATH": os.pathsep.join(sites)}
        mounts = [*runtime, *mounts]
        blanks = list(blanked(mounts, [*hidden, *unused]))
        command: list[str] = []
        if os.geteuid() == 0:
            command, mounts = _leave_root(bwrap, mounts)
        command += [bwrap, "--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"]
        command += ["--as-pid-1", "--clearenv", "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
        # /dev/full reads as zeros too, but cannot be mapped as shared memory that no process accounts for.
        command += ["--dev-bind", "/dev/full", "/dev/zero", "--symlink", str(interpreter), _PYTHON]
        for folder in SCRATCH:
            command += ["--size", str(limits.scratch_mb * MB), "--tmpfs", folder]
        for mount in mounts:
            command += ["--bind" if mount.writable else "--ro-bind", str(mount.source), mount.target]
        for folder in blanks:
            command += ["--tmpfs", folder, "--remount-ro", folder]
        command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", _PYTHON, *init]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env={},
            cwd="/",
            # Ctrl-C is for the host alone, or it would pass for the submission's own exit.
            start_new_session=True,
        )

    def trouble(self) -> str | None:
        if self._process.poll() is None:
            return None
        return self._process.communicate()[1].decode(errors="replace").strip()

    def kill(self) -> None:
        with self._process:
            self._process.kill()


def _program(name: str, package: str) -> str:
    if not (path := shutil.which(name)):
        raise PlatformFault(f"{name} is not installed; it is in the system package {package}")
    return path


@lru_cache(maxsize=1)
def _host_python(*search_path: str) -> tuple[Path, list[Mount], list[str], list[Path]]:
    """The interpreter, the mounts that it needs, its package folders inside, and folders not to show."""
    base = Path(sys.base_prefix)
    interpreter = Path(sys.executable).resolve()
    if not interpreter.is_relative_to(base.resolve()):
        # A virtual environment made with --copies.
        interpreter = (base / "bin" / f"python{sysconfig.get_python_version()}").resolve()
    mounts: list[Mount] = []

    def shown(path: Path) -> bool:
        return any(path.is_relative_to(mount.target) for mount in mounts)

    libraries = [prefix / name for prefix in (base, base.resolve()) for name in ("lib", sys.platlibdir)]
    for path in (*map(Path, _SYSTEM), *libraries, interpreter):
        if path.exists() and not shown(path):
            mounts.append(Mount(path.resolve(), str(path)))
    used = [Path(p) for p in dict.fromkeys(search_path) if p.endswith("-packages") and Path(p).is_dir()]
    sites = [str(site) if shown(site) else f"/runtime/packages-{n}" for n, site in enumerate(used)]
    installed = [site for mount in mounts for site in mount.source.glob("python3*/*-packages")]
    mounts += [Mount(site.resolve(), at) for site, at in zip(used, sites, strict=True) if at != str(site)]
    unused = {site.resolve() for site in installed} - {site.resolve() for site in used}
    return interpreter, mounts, sites, [*unused, *(site / n for site in used for n in _PLATFORM_PACKAGES)]


def _leave_root(bwrap: str, mounts: Sequence[Mount]) -> tuple[list[str], list[Mount]]:
    """A command that becomes an ordinary user, and the mounts at paths which that user can reach.

    A user namespace alone would not do: root mapped into one still owns root's files, and the kernel
    exempts it from the process limit.
    """
    user, group = sandbox_user()
    command = [bwrap, "--die-with-parent", "--cap-add", "ALL", "--dev-bind", "/", "/", "--tmpfs", "/sys"]
    reachable = [mount._replace(source=Path(f"/sys/{number}")) for number, mount in enumerate(mounts)]
    for mount, staged in zip(mounts, reachable, strict=True):
        command += ["--bind", str(mount.source), str(staged.source)]
    # bwrap drops the right to signal another user, so a root process between the two passes its death on.
    command += [_program("unshare", "util-linux"), "--pid", "--kill-child", "--mount-proc"]
    command += [_program("setpriv", "util-linux"), f"--reuid={user}", f"--regid={group}", "--clear-groups"]
    return [*command, "--inh-caps=-all"], reachable
