"""Tries each sandbox on this machine, and reports what really holds in it."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from sandbox.isolation import BACKENDS, Job, Running, choose_backend, problem, start
from sandbox.runtime import pinned
from sigmabench.errors import PlatformFault
from sigmabench.limits import Limits

_LOOK_AROUND = """
import json, os, sys
from pathlib import Path
from sigmabench.sdk.host import versions
status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
devices = Path("/proc/net/dev").read_text().splitlines()[2:]
routes = Path("/proc/net/route").read_text().splitlines()[1:]
checks = {
    "no network": not routes and all(line.split()[0] == "lo:" or line.split()[1] == "0" for line in devices),
    "read-only root": bool(os.statvfs("/").f_flag & os.ST_RDONLY),
    "unprivileged user": os.getuid() != 0 and int(status["CapEff"], 16) == 0,
    "system calls filtered": status["Seccomp"].strip() == "2",
    "host files hidden": not os.path.exists(sys.argv[1]),
}
print(json.dumps(versions(sys.argv[2:]) | {"checks": checks}))
"""
_SMALL = Limits(memory_mb=32, processes=4, scratch_mb=1)
_EXCESSES = {
    "memory_limit": "held = b'x' * 2**26",
    "process_limit": "[threading.Thread(target=time.sleep, args=[30]).start() for _ in range(5)]",
    "scratch_limit": "open('/tmp/filler', 'wb').write(bytes(2**21))",
}
# What a problem says → how to mend it. The first match counts.
_MENDS = {
    "needs Linux": "Run σ-Bench on Linux, in a virtual machine or under WSL 2.",
    "is not installed": "Install it with the system's package manager, as in `apt-get install bubblewrap`.",
    "Unknown option": "Install bubblewrap 0.8 or later.",
    "^bubblewrap.*(uid map|namespace|RTM_NEWADDR|not permitted)": (
        "Allow user namespaces: sysctl user.max_user_namespaces must be above 0, and on Ubuntu 24.04 or "
        "later bwrap needs an AppArmor profile that grants `userns`. A container must permit them too."
    ),
    "has no image": "Run `sigmabench build-image`.",
    "^docker:.*Permission denied": "Join the group that owns the engine's socket, usually `docker`.",
    "^docker:": "Start a Docker engine on this machine, or point DOCKER_HOST at its Unix socket.",
    "Permission denied": "Make Python and its packages readable by all users: `chmod -R a+rX` on them.",
    "differs from the pins": "Install the versions in sandbox/runtime.txt, as `make` does.",
}


def checkup() -> dict[str, Any]:
    """`healthy` is whether the sandbox in force passes every check."""
    sandboxes = {backend: _examine(backend) for backend in BACKENDS}
    try:
        chosen = sandboxes[choose_backend()]
    except PlatformFault:
        chosen = {"works": False}
    return {
        "in_force": chosen["sandbox"] if chosen["works"] else None,
        "healthy": chosen["works"] and all(chosen["checks"].values()),
        "sandboxes": list(sandboxes.values()),
    }


def _examine(backend: str) -> dict[str, Any]:
    trouble = problem(backend)
    report: dict[str, Any] = {"sandbox": backend, "works": not trouble, "python": None, "checks": {}}
    if not trouble:
        with tempfile.NamedTemporaryFile() as planted:
            looked = _run(backend, Limits(), _LOOK_AROUND, str(Path(planted.name).resolve()), *pinned())
        if looked.exit_code != 0:
            report["works"], trouble = False, looked.output.strip()
        else:
            found = json.loads(looked.output.splitlines()[-1])
            report |= {"python": found["python"], "checks": found["checks"] | _limits_hold(backend)}
            trouble = _drift(found["packages"])
    mend = next((mend for sign, mend in _MENDS.items() if re.search(sign, trouble or "")), None)
    return report | {"problem": trouble, "mend": mend}


def _limits_hold(backend: str) -> dict[str, bool]:
    checks = {}
    for limit, code in _EXCESSES.items():
        excess = _run(backend, _SMALL, f"import threading, time; {code}; time.sleep(30)")
        checks[limit.replace("_", " ")] = excess.breach == limit
    return checks


def _drift(installed: dict[str, str | None]) -> str | None:
    others = [
        f"{name} {installed[name] or 'is missing'} (pinned: {version})"
        for name, version in pinned().items()
        if installed[name] != version
    ]
    return f"the runtime differs from the pins: {', '.join(others)}" if others else None


def _run(backend: str, limits: Limits, code: str, *arguments: str) -> Running:
    with start(Job(command=["python", "-c", code, *arguments], limits=limits), backend) as running:
        running.wait(60)
    return running
