"""Checks of the model calls that agent jobs have left behind."""

import json
from dataclasses import asdict
from pathlib import Path

from pipelines.service.agents_record import ENDED, STARTED, AgentJob
from pipelines.service.audit_findings import Findings
from sandbox.gateway import journal
from sigmabench.home import OpenSeason
from sigmabench.records.hashing import hash_file
from sigmabench.records.runs import Record


def check_agent_jobs(found: Findings, opened: OpenSeason, record: Record) -> None:
    """The ledger holds a hash of a job's calls from the moment that the job stops."""
    for run in record.runs.values():
        events = [event for event in run.events if event.kind in (STARTED, ENDED)]
        if events and events[-1].kind == ENDED:
            job = AgentJob(opened, run.id)
            found.checked["agent jobs"] += 1
            with found.checking(folder := job.folder / "calls"):
                if job.figures()["calls_hash"] != events[-1].data["calls_hash"]:
                    found.fault(folder, "holds other model calls than the ledger does")
                _check_calls(found, job.journal())
                if job.seconds != events[-1].data["seconds"]:
                    found.fault(job.folder / "seconds", "holds another time than the ledger does")


def _check_calls(found: Findings, calls: journal.Journal) -> None:
    for call in calls.calls:
        path = calls.path(call, "call.json")
        if path.read_text() != json.dumps({"format": journal.FORMAT} | asdict(call)):
            found.fault(path, "has been changed")
        _check_file(found, calls.path(call, "reply"), call.reply)


def _check_file(found: Findings, path: Path, sha256: str | None) -> None:
    with found.checking(path):
        if sha256 and hash_file(path) != sha256:
            found.fault(path, "has been changed")
