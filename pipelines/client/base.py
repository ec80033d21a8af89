"""What an entrant's commands ask of a home, be it on this machine or behind a server."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypedDict

from pipelines.client.login import login_file

if TYPE_CHECKING:
    from sigmabench.transcripts import Transcript
    from sigmabench.views.boards import BoardRow
    from sigmabench.views.runs import RunSummary, RunView, Trial
    from sigmabench.views.scorecards import Scorecard


class Claimed(TypedDict):
    edge: bool
    effect: float
    interval: tuple[float, float]


class Client(Protocol):
    def start_run(self, season: str, task: str, entrant: str | None, track: str | None) -> "RunView": ...

    def list_runs(self, season: str | None, entrant: str | None) -> "list[RunSummary]": ...

    def show_run(self, run: str) -> "RunView": ...

    def pause(self, run: str) -> "RunView": ...

    def resume(self, run: str) -> "RunView":
        """Returns once the run's trials and agent job are done, or it is paused again."""

    def cancel(self, run: str) -> "RunView": ...

    def submit(self, run: str, bundle: Path, key: str | None, seconds: float) -> "Trial":
        """Returns once the trial has its feedback, or raises `TimedOut` so many seconds after its charge."""

    def final(self, run: str, trial: int | None, bundle: Path | None, claim: Claimed) -> "Trial | None":
        """Returns the rejection of a bundle that fails the free check."""

    def scorecard(self, run: str) -> "Scorecard": ...

    def result_files(self, run: str) -> dict[str, bytes]:
        """Those that are disclosed so far, by name."""

    def leaderboard(
        self, season: str, task: str | None, track: str | None, model: str | None, sort: str | None
    ) -> "list[BoardRow]": ...

    def pack(self, season: str, run: str | None, output: Path | None) -> dict[str, Any]: ...

    def pack_folder(self, season: str, run: str | None) -> Path: ...

    def start_agent(self, run: str, bundle: Path | None, model: str | None, **terms: Any) -> dict[str, Any]:
        """Only queues the job. `terms` are its `harness` and its `settings`."""

    def await_agent(self, run: str, *, resume: bool = False) -> dict[str, Any]: ...

    def show_agent(self, run: str) -> dict[str, Any]: ...

    def agent_output(self, run: str) -> str: ...

    def agent_transcript(self, run: str) -> "Transcript": ...

    def agent_calls(self, run: str, number: int | None) -> Any: ...


def client_for(home: Path) -> Client:
    """The server that the home is logged in to, or else the home itself."""
    if login_file(home).exists():
        from pipelines.client.remote import RemoteClient

        return RemoteClient(home)
    from pipelines.client.local import LocalClient

    return LocalClient(home)
