"""Real servers for tests, each on a free loopback port and gone when its block ends."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest


def program(*names):
    """The first of these programs that is installed. Without one the test skips, or under CI fails."""
    # Debian keeps Postgres's server programs off the PATH.
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    for name in names:
        if found := shutil.which(name, path=os.pathsep.join(folders)):
            return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=120, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.1)
    return value


def kill_family(process):
    """SIGKILL a process and all that it has started, as the loss of its machine would."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def running(command, log, *, ready=lambda: True, stop=signal.SIGTERM, **options):
    """A process that writes to `log`, once it is `ready`."""
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        wait_until(lambda: process.poll() is not None or ready(), 240, f"{command[0]} to start")
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.send_signal(stop)
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            kill_family(process)


@contextmanager
def postgres():
    """The SQLAlchemy URL of an empty database."""
    initdb, port = Path(program("initdb")), free_port()
    with tempfile.TemporaryDirectory() as name:
        folder, user = Path(name), {}
        # Postgres refuses to run as root.
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            user = {"user": "nobody", "cwd": folder}
        create = [initdb, "-D", folder / "data", "-U", "sigmabench", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **user)
        serve = [initdb.with_name("postgres"), "-D", folder / "data", "-F", "-k", "", "-h", "127.0.0.1"]
        log = folder / "log"

        def ready():
            return "ready to accept connections" in log.read_text()

        environment = os.environ | {"LC_ALL": "C"}
        with running([*serve, "-p", port], log, ready=ready, stop=signal.SIGQUIT, env=environment, **user):
            yield f"postgresql+psycopg2://sigmabench@127.0.0.1:{port}/postgres"


@contextmanager
def redis(*options, port=None, tls=False):
    """The URL of an empty Redis, and its process."""
    port = port or free_port()
    ports = ["--port", 0, "--tls-port", port, "--tls-auth-clients", "no"] if tls else ["--port", port]
    command = [program("redis-server"), "--bind", "127.0.0.1", *ports, "--save", "", *options]
    with (
        tempfile.TemporaryDirectory() as folder,
        running(command, Path(folder, "log"), ready=lambda: listening(port), cwd=folder) as process,
    ):
        yield f"redis{'s' * tls}://127.0.0.1:{port}/0", process
