"""Replays one bundle through one dialogue, in a sandbox and in lockstep.

A message is made and sent only once the answer to the one before has been received and checked, so no later
data exists inside the sandbox. Once the submission's code has started, whatever comes of it is a result and
never a `PlatformFault`: faults are free, so a submission must have no way to cause one.
"""

import socket
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from sandbox.channel import Channel, Failed, Garbled
from sandbox.failures import TIMEOUTS, failure, reported_failure
from sandbox.isolation import Audience, Job, Running, start
from sandbox.runtime import Runtime, pinned
from sandbox.shared_core import SharedCore
from sigmabench.errors import PlatformFault
from sigmabench.failures import Failure, explain
from sigmabench.limits import MB, Limits
from sigmabench.protocol import Dialogue, InvalidAnswer, InvalidDeclaration, Message
from sigmabench.sdk import wire

_READY_SECONDS = 300


class Diagnostics(TypedDict):
    """The submission's own words. They can hold any data that it has seen."""

    message: str
    traceback: str
    prints: str


class Usage(TypedDict):
    """A submission can steer these figures, so they are as secret as the window."""

    seconds: float
    startup_seconds: float
    slowest_call_seconds: float
    peak_memory_mb: float
    calls: int


class Answered(TypedDict):
    """How many answers a replay was given, and a hash of them. It is as secret as the window."""

    count: int
    hash: str


@dataclass(frozen=True)
class Replay:
    failure: Failure | None
    diagnostics: Diagnostics | None
    usage: Usage
    runtime: Runtime
    answered: Answered
    repeated: bool
    """Whether all the answers of `must_repeat` came again. True where there were none."""
    machine_may_be_cause: bool
    """Whether it failed in a way that the machine can bring about too."""


def replay(
    bundle_folder: Path,
    dialogue: Dialogue,
    *,
    limits: Limits,
    backend: str | None = None,
    pack: Path | None = None,
    diagnostics: bool = False,
    hidden: Sequence[Path] = (),
    must_repeat: Answered | None = None,
    when_ready: Callable[[], object] = lambda: None,
) -> Replay:
    """Ask for `diagnostics` on public data only. `hidden` is as in `Job`.

    `when_ready` is called once the sandbox has started, and before any of the bundle runs.
    """
    ours, theirs = socket.socketpair()
    job = Job(
        command=["python", "-P", "-m", dialogue.runner, *pinned()],
        limits=limits,
        audience=Audience.ENTRANT if diagnostics else Audience.NOBODY,
        mounts={wire.BUNDLE: bundle_folder} | ({wire.PACK: pack} if pack else {}),
        cwd=wire.BUNDLE,
        channel=theirs,
        hidden=hidden,
    )
    with ours, theirs, start(job, backend) as running:
        theirs.close()
        channel = Channel(ours)
        runtime = _await_runner(channel, running)
        when_ready()
        lockstep = _Lockstep(channel, running, limits, must_repeat)
        found, words = None, {}
        try:
            lockstep.run(dialogue, has_pack=pack is not None)
        except _Ended as ended:
            found, words = ended.failure, {"message": ended.message}
            if found["code"] == "exited":
                # Leaves time for the exit code to arrive.
                running.wait(5)
        except Failed as failed:
            found, words = reported_failure(failed.args[0], bundle_folder), failed.args[0]
    if running.breach and (not found or found["code"] != running.breach):
        found, words = failure(running.breach), {}
    elif running.killed and found and found["code"] == "exited":
        found = failure("killed")
    # A breach that the host has measured is the submission's own. The kernel can refuse memory to anybody.
    suspect = ("exited", "killed", *TIMEOUTS, *(() if running.breach else ("memory_limit",)))
    return Replay(
        failure=found,
        diagnostics=_diagnostics(found, words, running) if diagnostics else None,
        usage=Usage(
            seconds=lockstep.seconds,
            startup_seconds=lockstep.startup_seconds,
            slowest_call_seconds=lockstep.slowest_call,
            peak_memory_mb=round(running.peak_memory / MB, 1),
            calls=lockstep.calls,
        ),
        runtime=runtime,
        answered=lockstep.answered,
        repeated=lockstep.repeated,
        machine_may_be_cause=found is not None and (running.killed or found["code"] in suspect),
    )


def _await_runner(channel: Channel, running: Running) -> Runtime:
    try:
        versions = channel.receive(lambda: _READY_SECONDS - running.clock.unheld_seconds())
    except (OSError, Garbled) as error:
        running.stop()
        cause = running.breach or running.output.strip() or repr(error)
        raise PlatformFault(f"the runtime did not start in {running.backend}: {cause}") from error
    return Runtime(backend=running.backend, python=versions["python"], packages=versions["packages"])


class _Ended(Exception):
    """The host has found the submission at fault."""

    def __init__(self, code: str, message: str, check: str | None = None) -> None:
        self.failure, self.message = failure(code), message
        if check:
            self.failure["check"] = check


class _Lockstep:
    """The clocks run only while the submission has the turn, so a slow disk costs it nothing."""

    def __init__(
        self, channel: Channel, running: Running, limits: Limits, must_repeat: Answered | None
    ) -> None:
        self._channel, self._clock, self._limits = channel, running.clock, limits
        self._must_repeat = must_repeat
        self._core = SharedCore(running.keep_on_core)
        self._starved_before = self._clock.starved_seconds
        self._turn_seconds = self.startup_seconds = self.slowest_call = 0.0
        self.calls = self._answers = 0
        # Of the present message: its limit and that limit's failure, and the clocks as it was sent.
        self._limit, self._began = (0.0, ""), (0.0, 0.0)
        self._call_limit = limits.call_seconds, "call_timeout"
        self.repeated = not must_repeat or not must_repeat["count"]

    @property
    def seconds(self) -> float:
        seconds = self._turn_seconds - (self._clock.starved_seconds - self._starved_before)
        return seconds if seconds > 0 else 0.0

    @property
    def answered(self) -> Answered:
        return Answered(count=self._answers, hash=self._channel.digest.hexdigest())

    def run(self, dialogue: Dialogue, *, has_pack: bool) -> None:
        try:
            with closing(dialogue.messages(self._start_up(Message(has_pack)))) as messages:
                self._start_up(next(messages))
                answer = None
                while True:
                    message = messages.send(answer)
                    answer = self._start_up(message) if message.startup else self._call(message)
        except StopIteration:
            return
        except InvalidDeclaration as error:
            raise _Ended("invalid_declaration", str(error)) from None
        except InvalidAnswer as error:
            raise _Ended("invalid_answer", f"call {self.calls}: {error}", error.check) from None
        except (_Ended, Failed, PlatformFault):
            raise
        except Exception as error:
            # Only its name, since libraries quote data in their messages.
            raise PlatformFault(f"the replay's data could not be served: {type(error).__name__}") from error
        finally:
            self._core.leave()

    def _start_up(self, message: Message) -> Any:
        self._limit = self._limits.startup_seconds - self.seconds, "startup_timeout"
        try:
            return self._exchange(message)
        finally:
            self.startup_seconds = self.seconds

    def _call(self, message: Message) -> Any:
        self.calls += 1
        self._core.before_call()
        self._limit, before = self._call_limit, self._turn_seconds
        answer = self._exchange(message)
        if (taken := self._turn_seconds - before) > self.slowest_call:
            starved = self._clock.starved_seconds - self._began[1]
            self.slowest_call = max(self.slowest_call, taken - starved)
        return answer

    def _nearest_limit(self) -> tuple[float, str]:
        """The seconds that the present message is allowed, and the failure if it takes longer."""
        used = max(self._turn_seconds - (self._began[1] - self._starved_before), 0)
        left = self._limits.evaluation_seconds - used
        return (left, "evaluation_timeout") if left < self._limit[0] else self._limit

    def _time_left(self) -> float:
        """It is asked only of a slow answer, for which the submission may use every core."""
        self._core.leave()
        clock, (unheld, starved) = self._clock, self._began
        return (
            self._nearest_limit()[0] - (clock.unheld_seconds() - unheld) + (clock.starved_seconds - starved)
        )

    def _exchange(self, message: Message) -> Any:
        clock = self._clock
        self._began = began = clock.unheld_seconds(), clock.starved_seconds
        # The channel asks for the time only when an answer is slow, so quick ones are added up here.
        may_be_late = self._limit[0] <= 0 or self._turn_seconds >= self._limits.evaluation_seconds
        try:
            if may_be_late and self._time_left() <= 0:
                raise TimeoutError
            self._channel.send(message, self._time_left)
            answer = self._channel.receive(self._time_left)
        except TimeoutError:
            raise _Ended(self._nearest_limit()[1], "") from None
        except ConnectionError:
            raise _Ended("exited", "") from None
        except Garbled as error:
            raise _Ended("protocol_error", str(error)) from None
        finally:
            self._turn_seconds += clock.unheld_seconds() - began[0]
        self._answers += 1
        if self._must_repeat and self._answers == self._must_repeat["count"]:
            self.repeated = self.answered == self._must_repeat
            if not self.repeated:
                raise _Ended("not_repeated", "")
        return answer


def _diagnostics(found: Failure | None, words: Any, running: Running) -> Diagnostics:
    def text(key: str) -> str:
        value = words.get(key) if isinstance(words, dict) else None
        return value[:100_000].encode(errors="replace").decode() if isinstance(value, str) else ""

    message = text("message") or (explain(found) if found else "")
    if found and found["code"] == "exited" and running.exit_code is not None:
        message += f", with exit code {running.exit_code}"
    return Diagnostics(message=message, traceback=text("traceback"), prints=running.output)
