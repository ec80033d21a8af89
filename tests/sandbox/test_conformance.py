"""What every backend must contain, and the verdict that it must give."""

import fcntl
import json
import secrets
import socket
from dataclasses import asdict

import psutil
import pytest

from sandbox.isolation import Job, start
from sigmabench.limits import Limits
from sigmabench.protocol import Question
from sigmabench.tasks import number
from tests.support.servers import wait_until

MARKER = "sealed-7391046528"


def named(title):
    return [p for p in psutil.process_iter(["cmdline"]) if title in (p.info["cmdline"] or ())]


def test_answers_are_exact_and_so_identical_everywhere(backend, bundle, play, market):
    body = """
        quotes = ticks["EUR"].quotes
        return [float(quotes.bid.sum()), hash("a"), np.random.random()]
    """
    folder, times = bundle(body, 'quotes=["bid"]'), market.calls["close_ts"][:40].to_list()
    result, answers = play(folder, backend, times=times)
    assert result.failure is None
    assert (result.runtime["backend"], result.usage["calls"]) == (backend, 40)
    quotes = market.tape(market.sessions[0].date)["EUR"].quotes
    for earlier, time, answer in zip([0, *times], times, answers, strict=False):
        assert answer[0] == (quotes.bid[(quotes.ts > earlier) & (quotes.ts <= time)] / 1e9).sum()
    assert answers == play(folder, times=times)[1]


def test_planted_files_and_the_hosts_environment_are_out_of_sight(
    backend, bundle, play, tmp_path, monkeypatch
):
    pack = tmp_path / "pack"
    planted = [tmp_path / "outside", pack / "home" / "sealed", pack / "other" / "sealed"]
    for path in [*planted, pack / "public"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(MARKER)
    monkeypatch.setenv("SIGMABENCH_HOME", str(pack / "home"))
    monkeypatch.setenv("PLANTED", MARKER)
    paths = [
        *map(str, planted),
        "/pack/home/sealed",
        "/pack/other/sealed",
        "/pack/../outside",
        "/bundle/link",
    ]
    paths += [f"/proc/1/root{planted[0]}", __file__, "/pack/public"]
    folder = bundle(
        f"return [[p for p in {paths} if os.path.exists(p)], dict(os.environ), str(self.info.pack)]"
    )
    (folder / "link").symlink_to(planted[0])
    _, answers = play(folder, backend, pack=pack, hidden=[pack / "other"])
    seen, environment, inside = answers[0]
    assert (seen, inside) == (["/pack/public"], "/pack")
    assert not {"PLANTED", "SIGMABENCH_HOME"} & set(environment)


def test_shared_files_carry_no_lock_and_cannot_be_watched(backend, tmp_path):
    (pack := tmp_path / "pack").mkdir()
    (pack / "public").write_text("text")
    code = """if True:
        import ctypes, fcntl, time
        file = open("/pack/public")
        fcntl.lockf(file, fcntl.LOCK_SH)
        fcntl.flock(file, fcntl.LOCK_SH)
        libc = ctypes.CDLL(None)
        print("watch", libc.inotify_add_watch(libc.inotify_init(), b"/pack", 0x20))
        time.sleep(60)
    """
    with start(Job(command=["python", "-c", code], limits=Limits(), mounts={"/pack": pack}), backend) as job:
        wait_until(lambda: "\n" in job.output, 60)
        assert job.output == "watch -1\n"
        with (pack / "public").open("a") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_listener_on_the_hosts_loopback_is_out_of_reach(backend, bundle, play):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result, _ = play(bundle(f"socket.create_connection({listener.getsockname()}, 2)"), backend)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert result.failure["exception"] in ("ConnectionRefusedError", "OSError")


def test_only_scratch_is_writable_and_the_user_has_no_privileges(backend, bundle, play, tmp_path):
    body = """
        import sigmabench
        def writable(folder):
            try:
                open(folder + "/planted", "w").close()
            except OSError:
                return False
            return True
        folders = ["/", "/bundle", "/pack", "/dev", "/run", "/tmp", "/dev/shm"]
        folders += [*np.__path__, *sigmabench.__path__]
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        privileges = [int(status["CapEff"], 16), int(status["NoNewPrivs"])]
        return [list(filter(writable, folders)), os.getuid(), *privileges]
    """
    (pack := tmp_path / "pack").mkdir(mode=0o777)
    writable, user, capabilities, no_new_privileges = play(bundle(body), backend, pack=pack)[1][0]
    assert (writable, capabilities, no_new_privileges) == (["/tmp", "/dev/shm"], 0, 1)
    assert user != 0


def test_reading_ahead_finds_nothing(backend, bundle, play):
    body = """
        import select, stat
        waiting = select.select([wire.CHANNEL_FD], [], [], 0.05)[0]
        mapped = [m for m in open("/proc/self/maps") if m.split()[1].endswith("s") and "gconv" not in m]
        stamps = ticks["EUR"].quotes.ts
        whole = stamps
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        words = np.frombuffer(whole[-(len(whole) // 8) * 8 :], np.int64)
        later = int(((words > bar.time) & (words < bar.time + 10**15)).sum())
        return [waiting, mapped, later, sorted(os.listdir("/proc/self/fd"))]
    """
    result, answers = play(bundle(body, 'quotes=["bid"]'), backend)
    assert result.failure is None
    assert answers == [[[], [], 0, ["0", "1", "2", "3", "4"]]] * 3


def frame(body, number="bar.n + 3", kind="wire.ANSWER"):
    head = f"wire.OUTWARD.pack({kind}, {number}, len(b))"
    return f"b = {body}; socket.socket(fileno=os.dup(3)).sendall({head} + b)"


WAIT = "\ntime.sleep(60)"
MEMORY = {"memory_mb": 150}
VERDICTS = {
    "memory": ("held = b'x' * 2**28" + WAIT, MEMORY, "memory_limit"),
    "memory in one burst": ("held = b'x' * 2**30" + WAIT, MEMORY, "memory_limit"),
    "memory across processes": ("os.fork(); os.fork(); held = b'x' * 2**26" + WAIT, MEMORY, "memory_limit"),
    "memory as files": (
        "open('/dev/shm/a', 'wb').writelines([bytes(2**20)] * 200)" + WAIT,
        MEMORY,
        "memory_limit",
    ),
    "memory as sockets": ("held = [socket.socketpair() for _ in range(400)]" + WAIT, MEMORY, "memory_limit"),
    "memory behind an ended thread": (
        "import ctypes\n"
        "threading.Thread(target=lambda: [time.sleep(0.2), b'x' * 2**28, time.sleep(60)]).start()\n"
        "ctypes.CDLL(None).pthread_exit(0)",
        MEMORY,
        "memory_limit",
    ),
    "processes": ("for _ in range(50):\n    os.fork() or time.sleep(60)", {"processes": 8}, "process_limit"),
    "threads": (
        "for _ in range(50):\n    threading.Thread(target=time.sleep, args=[60]).start()",
        {"processes": 8},
        "process_limit",
    ),
    "scratch": ("open('/tmp/a', 'wb').write(bytes(2**24))", {"scratch_mb": 4}, "scratch_limit"),
    "scratch as empty files": (
        "for n in range(5000):\n    open(f'/tmp/{n}', 'w')",
        {"scratch_mb": 2},
        "scratch_limit",
    ),
    "endless output": ("while True:\n    print('x' * 1000)", {"output_kb": 16}, "output_limit"),
    "a little too much output": ("print('x' * 400)\nreturn 1", {"output_kb": 1}, "output_limit"),
    "hang": ("while True:\n    pass", {"call_seconds": 0.3}, "call_timeout"),
    "stop": ("os.kill(os.getpid(), 19)", {"call_seconds": 0.3}, "call_timeout"),
    "slow": ("time.sleep(0.4)\nreturn 1", {"evaluation_seconds": 1}, "evaluation_timeout"),
    "half an answer": ("os.write(3, b'\\1')" + WAIT, {"call_seconds": 0.3}, "call_timeout"),
    "exit": ("sys.exit(0)", {}, "exited"),
    "exit at once": ("os._exit(3)", {}, "exited"),
    "exit and leave a child": ("os.fork() and os._exit(125)" + WAIT, {}, "exited"),
    "crash": ("os.abort()", {}, "exited"),
    "garbage": ("os.write(3, b'garbage' * 10)" + WAIT, {}, "protocol_error"),
    "pickle": (frame("__import__('pickle').dumps(1.0)") + WAIT, {}, "protocol_error"),
    "deep JSON": (frame("b'[' * 10**5") + WAIT, {}, "protocol_error"),
    "endless integer": (frame("b'9' * 10**5") + WAIT, {}, "protocol_error"),
    "answer to a later call": (frame("b'1'", "bar.n + 4") + WAIT, {}, "protocol_error"),
    "huge frame": ("os.write(3, wire.OUTWARD.pack(1, 3, 2**60))" + WAIT, {}, "protocol_error"),
    "forged fault": (frame('b\'{"code": "platform_fault"}\'', kind=2) + WAIT, {}, "protocol_error"),
    "raised fault": ("from sigmabench.errors import PlatformFault\nraise PlatformFault", {}, "exception"),
    "not finite": ("return float('nan')", {}, "invalid_answer"),
    "no JSON value": ("return object()", {}, "invalid_answer"),
    "huge answer": ("return 'x' * 10**7", {}, "invalid_answer"),
}


@pytest.mark.parametrize("case", VERDICTS)
def test_verdicts(backend, bundle, play, case):
    body, limits, code = VERDICTS[case]
    result, _ = play(bundle(body), backend, limits={"call_seconds": 30} | limits, check=number)
    assert result.failure["code"] == code, result.diagnostics
    assert len(result.diagnostics["prints"]) <= limits.get("output_kb", 1024) * 1024


def test_a_bundle_cannot_break_the_start_and_so_forge_a_fault(backend, bundle, play):
    folder = bundle()
    for module in ("sitecustomize", "numpy", "json", "sigmabench"):
        (folder / f"{module}.py").write_text("import os; os._exit(1)")
    assert play(folder, backend)[0].failure is None


def test_quick_calls_add_up_to_the_limit(bundle, play):
    result, _ = play(bundle("time.sleep(0.002)"), times=[0] * 5000, limits={"evaluation_seconds": 0.3})
    assert result.failure["code"] == "evaluation_timeout"


def test_a_slow_start_times_out(backend, bundle, play):
    result, _ = play(bundle(top="time.sleep(60)"), backend, limits={"startup_seconds": 0.3})
    assert result.failure["code"] == "startup_timeout"


def test_a_strategy_that_stops_reading_cannot_stall_the_host(backend, bundle, play):
    large = Question("on_bar", {"filler": bytes(2**25)})
    folder = bundle(frame("b'1'") + WAIT)
    result, answers = play(folder, backend, times=[0, large], limits={"call_seconds": 1})
    assert (result.failure["code"], answers) == ("call_timeout", [1])


def test_pages_shared_by_forks_count_once(backend, bundle, play):
    body = """
        if bar.n == 0:
            self.held = b"x" * 2**26
            for _ in range(4):
                os.fork() or time.sleep(60)
            time.sleep(0.3)
    """
    result, _ = play(bundle(body), backend, limits=MEMORY)
    assert result.failure is None
    assert 64 < result.usage["peak_memory_mb"] < 150


def test_memory_that_no_process_owns_cannot_be_had(backend, bundle, play):
    body = """
        import ctypes, mmap, resource
        def works(attempt):
            try:
                return attempt() != -1
            except OSError:
                return False
        c = ctypes.CDLL(None)
        return [works(attempt) for attempt in (
            lambda: os.memfd_create("a"),
            lambda: mmap.mmap(-1, 4096),
            lambda: c.shmget(0, 4096, 0o1600),
            lambda: c.unshare(0x10000000),
            lambda: resource.prlimit(1, resource.RLIMIT_CPU, (1, 1)),
            lambda: mmap.mmap(-1, 4096, mmap.MAP_PRIVATE),
        )]
    """
    assert play(bundle(body), backend)[1][0] == [False] * 5 + [True]


def test_prints_cannot_disturb_the_protocol_and_no_process_is_left(backend, bundle, play):
    title = secrets.token_hex(8)
    body = f"""
        import subprocess
        sleeper = ["python", "-S", "-c", "import time; time.sleep(60)", "{title}"]
        subprocess.Popen(sleeper, start_new_session=True)
        os.write(1, wire.OUTWARD.pack(1, bar.n + 3, 1) + b"7")
        print("to stderr", file=sys.stderr)
        return bar.n
    """
    alive = []
    result, answers = play(bundle(body), backend, check=lambda answer: alive.extend(named(title)) or answer)
    assert (result.failure, answers) == (None, [0, 1, 2])
    assert result.diagnostics["prints"].count("to stderr") == 3
    assert alive
    assert not named(title)


ECHOES = {
    "message": "print(bar.secret); raise ValueError(bar.secret)",
    "class name": "raise type(bar.secret, (KeyError,), {})()",
    "class that claims to be built in": "raise type(bar.secret, (KeyError,), {'__module__': 'builtins'})()",
    "file name": "exec(compile('1 / 0', f'/bundle/{bar.secret}.py', 'exec'))",
    "answer": "return bar.secret",
    "report": frame(
        "__import__('json').dumps({'code': 'exception', 'exception': bar.secret, 'message': bar.secret, "
        "'places': [['/bundle/main.py', int(bar.secret[7:])], [bar.secret, 1], 5]}).encode()",
        kind=2,
    )
    + WAIT,
}


@pytest.mark.parametrize("way", ECHOES)
def test_an_echoed_marker_is_found_nowhere(backend, bundle, play, way, capfd, caplog):
    def refuse(answer):
        raise TypeError(answer)

    asked = [Question("on_bar", {"secret": MARKER, "n": 0}, 0)]
    result, _ = play(bundle(ECHOES[way]), backend, times=asked, check=refuse, diagnostics=False)
    assert result.failure["code"] == ("invalid_answer" if way == "answer" else "exception")
    assert MARKER[7:] not in json.dumps(asdict(result)) + "".join(capfd.readouterr()) + caplog.text


def test_descriptors_are_not_leaked(backend, bundle, play):
    folder = bundle()
    play(folder, backend)
    before = psutil.Process().num_fds()
    play(folder, backend)
    assert psutil.Process().num_fds() <= before
