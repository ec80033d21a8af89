"""An entrant's commands against a server."""

from __future__ import annotations

import math
import tarfile
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

from pipelines.client.base import Claimed
from pipelines.client.download import fetch_pack
from pipelines.client.http import LONG_PATIENCE, Connection, address
from pipelines.client.idempotency import pending_key
from pipelines.client.login import load_login, remote_folder
from sandbox.bundles.store import store_bundle
from sigmabench.errors import BadInput, NotFound, PlatformFault, Refused, TimedOut
from sigmabench.records.files import MB

if TYPE_CHECKING:
    from sigmabench.limits import Limits
    from sigmabench.transcripts import Transcript
    from sigmabench.views.boards import BoardRow
    from sigmabench.views.runs import RunSummary, RunView, Trial
    from sigmabench.views.scorecards import Scorecard

_UNDER_WAY = ("queued", "running")
_LONGEST_POLL_SECONDS = 3
_UNPACK_SECONDS = 600


class RemoteClient:
    def __init__(self, home: Path) -> None:
        self._login, self._folder = load_login(home), remote_folder(home)
        self._server = Connection(self._login)

    def start_run(self, season: str, task: str, entrant: str | None, track: str | None) -> RunView:
        if not self._is_own(entrant):
            raise Refused(f"the key is {self._login.entrant}'s, and cannot start a run for {entrant}")
        asked = {"season": season, "task": task, "track": track}
        with self._key(asked) as key:
            return cast("RunView", self._server.post("runs", asked, key=key))

    def list_runs(self, season: str | None, entrant: str | None) -> list[RunSummary]:
        runs = self._server.get("runs", season=season)
        return list(runs) if self._is_own(entrant) else []

    def show_run(self, run: str) -> RunView:
        return cast("RunView", self._server.get(address("run", run)))

    def pause(self, run: str) -> RunView:
        return cast("RunView", self._server.post(f"{address('run', run)}/pause"))

    def resume(self, run: str) -> RunView:
        self._server.post(f"{address('run', run)}/resume")
        with suppress(NotFound):
            self.await_agent(run)
        return self._await_trials(run, slice(None))

    def cancel(self, run: str) -> RunView:
        return cast("RunView", self._server.post(f"{address('run', run)}/cancel"))

    def submit(self, run: str, bundle: Path, key: str | None, seconds: float) -> Trial:
        digest, check_seconds = self._upload(run, bundle)
        with self._key([run, digest], key) as key:
            trial = self._server.post(
                f"{address('run', run)}/trials", {"bundle": digest}, key=key, seconds=check_seconds
            )
            if trial["status"] in _UNDER_WAY:
                index = trial["trial"] - 1
                trial = self._await_trials(run, slice(index, index + 1), seconds)["trials"][index]
        return cast("Trial", trial)

    def final(self, run: str, trial: int | None, bundle: Path | None, claim: Claimed) -> Trial | None:
        digest, seconds = self._upload(run, bundle) if bundle else (None, 60)
        asked = {"trial": trial, "bundle": digest, **claim}
        reply = self._server.post(f"{address('run', run)}/final", asked, seconds=seconds)
        return cast("Trial", reply) if reply.get("status") == "rejected" else None

    def scorecard(self, run: str) -> Scorecard:
        return cast("Scorecard", self._server.get(f"{address('run', run)}/scorecard"))

    def result_files(self, run: str) -> dict[str, bytes]:
        folder = f"{address('run', run)}/files"
        names = [file["name"] for file in self._server.get(folder)]
        return {name: self._server.content(f"{folder}/{quote(name, safe='')}") for name in names}

    def leaderboard(
        self, season: str, task: str | None, track: str | None, model: str | None, sort: str | None
    ) -> list[BoardRow]:
        path = f"{address('season', season)}/leaderboard"
        return list(self._server.get(path, task=task, track=track, model=model, sort=sort))

    def pack(self, season: str, run: str | None, output: Path | None) -> dict[str, Any]:
        return fetch_pack(self._server, season, run, self._folder / "packs", output)

    def pack_folder(self, season: str, run: str | None) -> Path:
        return Path(self.pack(season, run, None)["pack"])

    def start_agent(self, run: str, bundle: Path | None, model: str | None, **terms: Any) -> dict[str, Any]:
        asked = {"bundle": self._upload(run, bundle)[0] if bundle else None, "model": model, **terms}
        return dict(self._server.post(f"{address('run', run)}/agent", asked))

    def await_agent(self, run: str, *, resume: bool = False) -> dict[str, Any]:
        if resume and self.show_agent(run)["state"] == "paused":
            self._server.post(f"{address('run', run)}/resume")
        busy = (*_UNDER_WAY, "interrupted")
        return self._poll(f"{address('run', run)}/agent", lambda job: job["state"] in busy)

    def show_agent(self, run: str) -> dict[str, Any]:
        return dict(self._server.get(f"{address('run', run)}/agent"))

    def agent_output(self, run: str) -> str:
        return str(self._server.get(f"{address('run', run)}/agent/output")["output"])

    def agent_transcript(self, run: str) -> Transcript:
        from sigmabench.transcripts import Transcript

        return Transcript.model_validate(self._server.get(f"{address('run', run)}/agent/transcript"))

    def agent_calls(self, run: str, number: int | None) -> Any:
        calls = f"{address('run', run)}/agent/calls"
        return self._server.get(calls if number is None else f"{calls}/{number}")

    def _is_own(self, entrant: str | None) -> bool:
        return not entrant or " ".join(entrant.split()).casefold() == self._login.entrant.casefold()

    def _poll(
        self, path: str, busy: Callable[[dict[str, Any]], bool], seconds: float = math.inf
    ) -> dict[str, Any]:
        began = time.monotonic()
        while True:
            left = max(seconds - (time.monotonic() - began), 0)
            # A server that has hung must not hold the command either.
            ask = partial(self._server.once, "GET", path, timeout=min(left + _LONGEST_POLL_SECONDS, 60))
            if not busy(view := self._server.persist(ask, min(left, LONG_PATIENCE))):
                return dict(view)
            if not left:
                raise TimedOut(seconds)
            time.sleep(min(0.03 + (time.monotonic() - began) / 50, _LONGEST_POLL_SECONDS, left))

    def _await_trials(self, run: str, which: slice, seconds: float = math.inf) -> RunView:
        """The run, once those trials are done or it is paused."""

        def some_are(view: dict[str, Any], *statuses: str) -> bool:
            return any(trial["status"] in statuses for trial in view["trials"][which])

        view = self._poll(
            address("run", run), lambda now: now["state"] != "paused" and some_are(now, *_UNDER_WAY), seconds
        )
        if view["at_fault"] == "platform" and some_are(view, "faulted", *_UNDER_WAY):
            raise PlatformFault(
                f"run {run} met a platform fault.\n"
                f"Nothing is charged for it. Go on with `sigmabench run resume {run}`."
            )
        return cast("RunView", view)

    def _upload(self, run: str, bundle: Path) -> tuple[str, float]:
        """The digest of a bundle that the server now has, and the longest that its free check can take."""
        season = address("season", self.show_run(run)["season"])
        # The server has validated them.
        limits = cast("Limits", SimpleNamespace(**self._server.get(season)["limits"]))
        # Unpacked beside the key: a bundle leaves out the folder that it is unpacked in.
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            digest = store_bundle(bundle, Path(scratch), limits)
            try:
                self._server.get(f"{season}/bundles/{digest}")
            except NotFound:
                archive = _archived(Path(scratch, digest)) if bundle.is_dir() else bundle
                if archive.stat().st_size > limits.bundle_mb * MB:
                    raise BadInput(f"{bundle}: compressed, it is larger than {limits.bundle_mb} MB") from None
                digest = self._server.persist(lambda: self._send(f"{season}/bundles", archive))["bundle"]
        return digest, limits.startup_seconds + limits.evaluation_seconds

    def _send(self, path: str, archive: Path) -> Any:
        with archive.open("rb") as file:
            headers = {"Content-Type": "application/octet-stream"}
            return self._server.once("POST", path, content=file, headers=headers, timeout=_UNPACK_SECONDS)

    def _key(self, request: Any, given: str | None = None) -> AbstractContextManager[str]:
        return pending_key(self._folder, [self._login.url, self._login.entrant, request], given)


def _archived(folder: Path) -> Path:
    path = folder.with_suffix(".tar.gz")
    with tarfile.open(path, "w:gz", compresslevel=6, format=tarfile.GNU_FORMAT) as archive:
        archive.add(folder, "bundle")
    return path
