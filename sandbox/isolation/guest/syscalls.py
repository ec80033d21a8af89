"""A seccomp filter, the same under both backends. The numbers are those of the kernel's unistd headers."""

import ctypes
import errno
import fcntl
import mmap
import os
import socket
import struct

# Machine → its AUDIT_ARCH value, and its place in the pairs below.
MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
REFUSED = {
    # These hold memory that is counted against no process.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    "mq_open": (240, 180),
    "vmsplice": (278, 75),
    # These reach other processes, or parts of the kernel that no strategy needs.
    "ptrace": (101, 117),
    "unshare": (272, 97),
    "setns": (308, 268),
    "mount": (165, 40),
    "bpf": (321, 280),
    "userfaultfd": (323, 282),
    "perf_event_open": (298, 241),
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "syslog": (103, 116),
    # These show which shared files another sandbox opens or reads, and so would let two of them talk.
    "inotify_add_watch": (254, 27),
    "fanotify_init": (300, 262),
    "mincore": (27, 232),
    "cachestat": (451, 451),
    # Its timers can send SIGCONT, which would wake a job that the host holds still.
    "timer_create": (222, 107),
    # A filter cannot read its flags. The C library then falls back on clone, whose flags it can.
    "clone3": (435, 435),
}
CHECKED = {
    "clone": (56, 220),
    "mmap": (9, 222),
    "socket": (41, 198),
    "prlimit64": (302, 261),
    "fcntl": (72, 25),
    "flock": (73, 32),
}
CLONE_NEWUSER = 0x10000000
X32_CALLS = 0x40000000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE, ARGUMENTS = 0, 4, 16

Step = tuple[int, int, int, int]
ALLOW: Step = (RETURN, 0, 0, 0x7FFF0000)
REFUSE: Step = (RETURN, 0, 0, 0x00050000 | errno.ENOSYS)
PRETEND: Step = (RETURN, 0, 0, 0x00050000)


def _when(value: int, *steps: Step) -> list[Step]:
    return [(IF_EQUAL, 0, len(steps), value), *steps]


def _refuse_flags(argument: int, flags: int) -> list[Step]:
    return [(LOAD, 0, 0, ARGUMENTS + 8 * argument), (AND, 0, 0, flags), *_when(flags, REFUSE), ALLOW]


def _program() -> list[Step]:
    architecture, column = MACHINES[os.uname().machine]
    steps = [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, architecture), REFUSE]
    steps += [(LOAD, 0, 0, NUMBER), (IF_AT_LEAST, 0, 1, X32_CALLS), REFUSE]
    for numbers in REFUSED.values():
        steps += _when(numbers[column], REFUSE)
    steps += _when(CHECKED["clone"][column], *_refuse_flags(0, CLONE_NEWUSER))
    steps += _when(CHECKED["mmap"][column], *_refuse_flags(3, mmap.MAP_SHARED | mmap.MAP_ANONYMOUS))
    # Process 1 runs as the same user, and its limits are not the command's to lower.
    steps += _when(CHECKED["prlimit64"][column], (LOAD, 0, 0, ARGUMENTS), *_when(1, REFUSE), ALLOW)
    # A lock on a file that all sandboxes share would carry data between them. Libraries still expect success.
    steps += _when(CHECKED["flock"][column], PRETEND)
    locks = (fcntl.F_SETLK, fcntl.F_SETLKW, fcntl.F_OFD_SETLK, fcntl.F_OFD_SETLKW)
    # Leases and notices would too, and a descriptor that signals when it is ready could wake a held job.
    notices = (fcntl.F_SETLEASE, fcntl.F_NOTIFY, fcntl.F_SETSIG)
    commands = dict.fromkeys(locks, PRETEND) | dict.fromkeys(notices, REFUSE)
    filtered = [step for command, outcome in commands.items() for step in _when(command, outcome)]
    steps += _when(CHECKED["fcntl"][column], (LOAD, 0, 0, ARGUMENTS + 8), *filtered, ALLOW)
    # A network namespace confines these families. It does not confine all others, such as vsock.
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)
    allowed = [step for family in families for step in _when(family, ALLOW)]
    steps += _when(CHECKED["socket"][column], (LOAD, 0, 0, ARGUMENTS), *allowed, REFUSE)
    return [*steps, ALLOW]


def restrict() -> None:
    """Filter this process and all that it starts, for good."""
    steps = _program()
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0):
        raise OSError(ctypes.get_errno(), "the kernel refused the seccomp filter")
