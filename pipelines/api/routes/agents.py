"""Agent jobs on the caller's own runs. A job can spend only a model that is registered to its entrant."""

from typing import Any

from pipelines.api import schemas
from pipelines.api.routing import Caller, Paged, new_router
from pipelines.service.agents import jobs as agents
from pipelines.service.agents.endpoints import list_models
from pipelines.service.hosting import entering
from sigmabench.transcripts import Transcript

router = new_router("agents")


@router.get("/models", response_model=list[schemas.ModelEndpoint])
def list_own_models(viewer: Caller, page: Paged) -> Any:
    """The model endpoints that the entrant has added in the portal, or the organizer has added for them."""
    return page.of(list_models(viewer.home, viewer.principal.name))


@router.post("/runs/{run}/agent", status_code=202, response_model=schemas.AgentJobView)
def start_agent_job(viewer: Caller, run: str, asked: schemas.NewAgentJob) -> Any:
    """Queue the run's one agent job. Repeating the same request changes nothing."""
    return entering.start_agent(viewer, run, **asked.model_dump())


@router.get("/runs/{run}/agent", response_model=schemas.AgentJobView)
def show_agent_job(viewer: Caller, run: str) -> Any:
    return agents.show_job(viewer.season_of(run), run)


@router.get("/runs/{run}/agent/output", response_model=schemas.AgentOutput)
def show_agent_output(viewer: Caller, run: str) -> Any:
    """What the agent has printed."""
    return {"run": run, "output": agents.job_output(viewer.season_of(run), run)}


@router.get("/runs/{run}/agent/transcript")
def show_transcript(viewer: Caller, run: str) -> Transcript:
    """The job's events in order. Another entrant's, only once released, in a season that publishes them."""
    return viewer.transcript(run)


@router.get("/runs/{run}/agent/calls", response_model=list[schemas.ModelCallView])
def list_model_calls(viewer: Caller, page: Paged, run: str) -> list[dict[str, Any]]:
    return page.of(agents.job_calls(viewer.season_of(run), run))


@router.get("/runs/{run}/agent/calls/{number}", response_model=schemas.ModelCallWithBodies)
def show_model_call(viewer: Caller, run: str, number: int) -> dict[str, Any]:
    """One call with its request and reply."""
    return agents.job_call(viewer.season_of(run), run, number)
