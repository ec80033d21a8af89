"""Watches this machine's processes for the sandboxes of one home, from outside the product."""

import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil


def sandboxed(inside):
    """The processes, but for the first, of each bubblewrap sandbox that mounts a part of this folder."""
    found = {}
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error, OSError):
            if process.info["name"] != "bwrap" or process.parent().name() == "bwrap":
                continue
            if any(argument.startswith(str(inside)) for argument in process.cmdline()):
                below = [child for child in process.children(recursive=True) if child.name() != "bwrap"]
                found[process.pid] = [child for child in below if "/runtime/init" not in child.cmdline()]
    return found


def _awake(processes):
    """Whether any thread runs or may wake."""
    for process in processes:
        with suppress(OSError):
            for thread in Path(f"/proc/{process.pid}/task").iterdir():
                if (thread / "stat").read_text().rpartition(")")[2].split()[0] in "RS":
                    return True
    return False


@dataclass
class Watched:
    together: int = 0
    """How often a sandbox of one kind was awake both before and after one of the other kind was."""
    awake: dict = field(default_factory=dict)
    """By kind, how often one was seen awake."""
    most: dict = field(default_factory=dict)
    """By kind, the most sandboxes that were there at once."""


@contextmanager
def watching(inside, kind_of):
    """`kind_of` takes a sandbox's processes. It gives "hidden", any other name for a shown one, or None."""
    watched, done = Watched(), threading.Event()

    def look():
        sandboxes = [(kind_of(processes), processes) for processes in sandboxed(inside).values() if processes]
        kinds = [kind for kind, _ in sandboxes if kind]
        for kind in set(kinds):
            watched.most[kind] = max(watched.most.get(kind, 0), kinds.count(kind))
        for kind, processes in sandboxes:
            if kind and _awake(processes):
                watched.awake[kind] = watched.awake.get(kind, 0) + 1
        hidden = [p for kind, processes in sandboxes if kind == "hidden" for p in processes]
        shown = [p for kind, processes in sandboxes if kind not in ("hidden", None) for p in processes]
        watched.together += _awake(hidden) and _awake(shown) and _awake(hidden)

    def watch():
        while not done.is_set():
            look()
            time.sleep(0.02)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield watched
    finally:
        done.set()
        thread.join()
