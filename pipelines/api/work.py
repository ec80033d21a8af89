"""The two kinds of step that a backlog's workers take: one trial, or one agent job."""

from pathlib import Path

from pipelines.service import agents
from pipelines.service.trials import work_off
from sigmabench.home import Home


def evaluate_next(root: Path, run_id: str) -> bool:
    """Evaluate a run's first waiting trial, and return whether it got done."""
    opened = Home(root).season_of(run_id)
    if not (waiting := opened.run(run_id).waiting_trials()):
        return False
    with opened.home.ledger.lease(f"{run_id} trials", wait=False) as free:
        if not free:
            # Someone else is at it. Waiting for them would take this worker from other runs.
            return False
    work_off(opened, run_id, up_to=int(waiting[0].name))
    return not opened.run(run_id).evaluation(waiting[0].name).unfinished


def run_agent_job(root: Path, run_id: str) -> bool:
    """A job takes hours, so an entrant's jobs go one at a time. A sweep finds those that had to wait."""
    opened = Home(root).season_of(run_id)
    with opened.home.ledger.lease(
        f"agent jobs of {opened.run(run_id).entrant.casefold()}", wait=False
    ) as got:
        if got:
            agents.work(opened, run_id)
    return False
