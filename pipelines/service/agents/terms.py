"""The terms of a new agent job: what it runs, on which model and with which settings."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipelines.service.agents.endpoints import endpoint_of, find_model
from pipelines.service.agents.harnesses import BUILT_IN, OWN, Harness, ModelSettings, get_harness
from sandbox import harness as built_in
from sandbox.bundles import store_bundle
from sandbox.gateway.endpoint import Endpoint
from sandbox.gateway.errors import Rejected
from sandbox.gateway.protocols import PROTOCOLS, route
from sandbox.gateway.request import ModelRequest
from sigmabench.errors import BadInput, Refused
from sigmabench.home import StoredSeason
from sigmabench.records.events import AgentJobQueued
from sigmabench.records.state import Run
from sigmabench.settings import validated

OWN_HARNESS_TRACK = "own-harness"
_BUILT_IN_MAIN = "from harness.loop import BuiltInHarness\n\nBuiltInHarness().run()\n"
_CODING_AGENT_MAIN = "from sigmabench.sdk.agent import Research\n\nResearch().hand_over()\n"


def job_terms_for(
    stored_season: StoredSeason,
    run: Run,
    bundle: str | None,
    model: str | None,
    harness_name: str | None,
    settings: Mapping[str, Any],
    *,
    own_model: bool,
) -> AgentJobQueued:
    if bundle is None and run.track == OWN_HARNESS_TRACK:
        raise Refused(f"the track {run.track} is for an entrant's own agent, so it needs a bundle")
    entry = find_model(stored_season.home, model, run.entrant if own_model else None) if model else None
    if entry and (entry["entrant"] or run.entrant).casefold() != run.entrant.casefold():
        raise Refused(f"the model endpoint {model!r} belongs to another entrant")
    endpoint = endpoint_of(entry) if entry else None
    harness, chosen = checked_choice(endpoint, harness_name, settings, has_bundle=bundle is not None)
    return AgentJobQueued(
        harness=OWN if bundle else harness.recorded_as,
        bundle=bundle or _store_harness(stored_season, harness),
        program=harness.program,
        settings=chosen.model_dump(exclude_defaults=True),
        endpoint=entry["name"] if entry else None,
        **{field: entry[field] if entry else None for field in ("model", "protocol", "entrant")},
    )


def checked_choice(
    endpoint: Endpoint | None, harness_name: str | None, settings: Mapping[str, Any], *, has_bundle: bool
) -> tuple[Harness, ModelSettings]:
    """Refuses what could never run, before a run is spent on it. A bundle may bring a coding agent along."""
    harness = get_harness(harness_name) if harness_name else BUILT_IN
    chosen = validated(ModelSettings, settings, "the settings")
    if has_bundle and harness_name and not harness.program:
        raise BadInput("a bundle takes the place of the built-in harness; give one or the other")
    if endpoint is None:
        if not has_bundle or harness.program:
            raise BadInput("a harness needs a model: name one with --model, or give an agent bundle alone")
        if settings:
            raise BadInput("settings are for a model; name one with --model")
        return harness, chosen
    if endpoint.protocol not in harness.protocols:
        raise BadInput(f"{harness.title} needs an endpoint of the protocol {harness.protocols[0]}")
    beyond_effort = chosen.model_dump(exclude_defaults=True).keys() - {"reasoning_effort"}
    if harness.program and not has_bundle and beyond_effort:
        raise BadInput(f"{harness.title} takes no setting but reasoning_effort")
    if (chosen.thinking_tokens or 0) >= endpoint.max_output_tokens:
        raise BadInput(
            f"thinking_tokens must lie below the endpoint's output limit, {endpoint.max_output_tokens}"
        )
    body = json.dumps(chosen.request_fields(endpoint.protocol) | {"model": endpoint.model}).encode()
    try:
        ModelRequest(route(PROTOCOLS[endpoint.protocol].path), body, {}, endpoint)
    except Rejected as error:
        raise BadInput(f"the settings: {error}. An operator can allow a field with --allow-field.") from None
    return harness, chosen


def _store_harness(stored_season: StoredSeason, harness: Harness) -> str:
    """As a bundle, whose digest then says exactly which harness a run had."""
    with tempfile.TemporaryDirectory() as scratch:
        if not harness.program:
            shutil.copytree(Path(built_in.__file__).parent, Path(scratch, "harness"))
        Path(scratch, "main.py").write_text(_CODING_AGENT_MAIN if harness.program else _BUILT_IN_MAIN)
        return store_bundle(Path(scratch), stored_season.home.bundles, stored_season.season.limits)
