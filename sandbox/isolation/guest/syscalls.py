"""A seccomp filter, the same under both backends. The numbers are those of the kernel's unistd headers."""

import ctypes
import errno
import fcntl
import mmap
import os
import signal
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
# These succeed and do nothing.
IGNORED = {
    # A lock on a file that all sandboxes share would carry data between them. Libraries still expect success.
    "flock": (73, 32),
    # Waiting for a core is free, so a job must not arrange to wait, or to keep process 1 waiting.
    "setpriority": (141, 140),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
    "sched_setaffinity": (203, 122),
}
# These send a signal, which must not be the one that wakes a held job: their numbers, and its argument.
SIGNALLING = {
    "kill": ((62, 129), 1),
    "tkill": ((200, 130), 1),
    "tgkill": ((234, 131), 2),
    "rt_sigqueueinfo": ((129, 138), 1),
    "rt_tgsigqueueinfo": ((297, 240), 2),
    "pidfd_send_signal": ((424, 424), 1),
}
CHECKED = {
    "clone": (56, 220),
    "mmap": (9, 222),
    "socket": (41, 198),
    "prlimit64": (302, 261),
    "fcntl": (72, 25),
    "prctl": (157, 167),
    "rt_sigaction": (13, 134),
}
CLONE_NEWUSER, CLONE_EXIT_SIGNAL = 0x10000000, 0xFF
PR_SET_PDEATHSIG = 1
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


def _argument(number: int, half: int = 0) -> Step:
    return (LOAD, 0, 0, ARGUMENTS + 8 * number + 4 * half)


def _refuse_flags(argument: int, flags: int) -> list[Step]:
    return [_argument(argument), (AND, 0, 0, flags), *_when(flags, REFUSE), ALLOW]


def _program(counts_cpu: bool) -> list[Step]:
    architecture, column = MACHINES[os.uname().machine]
    steps = [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, architecture), REFUSE]
    steps += [(LOAD, 0, 0, NUMBER), (IF_AT_LEAST, 0, 1, X32_CALLS), REFUSE]
    for numbers in REFUSED.values():
        steps += _when(numbers[column], REFUSE)
    for numbers in IGNORED.values():
        steps += _when(numbers[column], PRETEND)
    no_waking = _when(signal.SIGCONT, REFUSE)
    for numbers, argument in SIGNALLING.values():
        steps += _when(numbers[column], _argument(argument), *no_waking, ALLOW)
    # A process can also have a signal sent when its parent or its child ends.
    at_parents_end = _when(PR_SET_PDEATHSIG, _argument(1), *no_waking)
    steps += _when(CHECKED["prctl"][column], _argument(0), *at_parents_end, ALLOW)
    at_childs_end = [_argument(0), (AND, 0, 0, CLONE_EXIT_SIGNAL), *no_waking]
    steps += _when(CHECKED["clone"][column], *at_childs_end, *_refuse_flags(0, CLONE_NEWUSER))
    if counts_cpu:
        # The kernel forgets the processor time of children whose parent has said that it will not wait.
        only_asking = [_argument(1), *_when(0, _argument(1, half=1), *_when(0, ALLOW))]
        about_children = _when(signal.SIGCHLD, *only_asking, PRETEND)
        steps += _when(CHECKED["rt_sigaction"][column], _argument(0), *about_children, ALLOW)
    steps += _when(CHECKED["mmap"][column], *_refuse_flags(3, mmap.MAP_SHARED | mmap.MAP_ANONYMOUS))
    # Process 1 runs as the same user, and its limits are not the command's to lower.
    steps += _when(CHECKED["prlimit64"][column], _argument(0), *_when(1, REFUSE), ALLOW)
    # These locks are ignored as flock's are.
    locks = (fcntl.F_SETLK, fcntl.F_SETLKW, fcntl.F_OFD_SETLK, fcntl.F_OFD_SETLKW)
    # Leases and notices would carry data too, and a descriptor that signals could wake a held job.
    notices = (fcntl.F_SETLEASE, fcntl.F_NOTIFY, fcntl.F_SETSIG)
    commands = dict.fromkeys(locks, PRETEND) | dict.fromkeys(notices, REFUSE)
    filtered = [step for command, outcome in commands.items() for step in _when(command, outcome)]
    steps += _when(CHECKED["fcntl"][column], _argument(1), *filtered, ALLOW)
    # A network namespace confines these families. It does not confine all others, such as vsock.
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)
    allowed = [step for family in families for step in _when(family, ALLOW)]
    steps += _when(CHECKED["socket"][column], _argument(0), *allowed, REFUSE)
    return [*steps, ALLOW]


def restrict(*, counts_cpu: bool) -> None:
    """Filter this process and all that it starts, for good."""
    steps = _program(counts_cpu)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0):
        raise OSError(ctypes.get_errno(), "the kernel refused the seccomp filter")
