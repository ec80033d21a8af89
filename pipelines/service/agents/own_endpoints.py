"""Model endpoints as their entrant manages them, with the tokens that each run has spent."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from assets.engine.context import Context
from pipelines.service.agents import endpoints
from pipelines.service.agents.record import AgentJob, job_terms
from sigmabench.errors import NotFound, Refused
from sigmabench.home import Home, StoredSeason

MOST_OWN_ENDPOINTS = 50
LONGEST_URL = 2000


class EndpointUsage(NamedTuple):
    run: str
    calls: int
    input_tokens: int
    output_tokens: int
    tokens: int
    """As the provider reported them."""


@dataclass
class EndpointView:
    name: str
    protocol: str
    model: str
    state: Literal["own", "lent", "removed"]
    """`lent` is one that the organizer added. Its address and its key are the organizer's to know."""
    url: str | None = None
    key_ends: str | None = None
    spending: list[EndpointUsage] = field(default_factory=list)


@dataclass(frozen=True)
class OwnEndpoints:
    home: Home
    entrant: str

    def add(self, name: str, *, url: str, key: str, **terms: Any) -> None:
        own = {entry["name"] for entry in self._usable() if entry["by_entrant"]}
        if endpoints.own_name(self.entrant, name.strip().lower()) in own:
            raise Refused(f"you have an endpoint {name.strip()!r} already; replace its key, or remove it")
        if len(own) >= MOST_OWN_ENDPOINTS:
            raise Refused(f"an entrant may have {MOST_OWN_ENDPOINTS} endpoints; remove one first")
        if len(url) > LONGEST_URL:
            raise Refused(f"the URL has more than {LONGEST_URL:,} characters")
        endpoints.add_model(self.home, name, url=url, key=key, entrant=self.entrant, by_entrant=True, **terms)

    def replace_key(self, name: str, key: str) -> None:
        endpoints.replace_key(self.home, self._own(name), key)

    def remove(self, name: str) -> None:
        name = self._own(name)
        jobs = self._jobs(map(self.home.season, self.home.season_names()))
        used = any(job.terms["endpoint"] == name for job in jobs)
        endpoints.remove_model(self.home, name, keep_record=used)

    def usable(self) -> list[EndpointView]:
        return [_view(entry, "own" if entry["by_entrant"] else "lent") for entry in self._usable()]

    def with_spending(self, seasons: Iterable[StoredSeason]) -> list[EndpointView]:
        """Those in use, then the removed. A name that came back for another model is another endpoint."""
        removed = [_view(entry, "removed") for entry in endpoints.removed_models(self.home, self.entrant)]
        views: dict[tuple[str, str, str], EndpointView] = {}
        for view in (*self.usable(), *reversed(removed)):
            views.setdefault((view.name, view.protocol, view.model), view)
        for job in self._jobs(seasons):
            identity = job.terms["endpoint"], job.terms["protocol"], job.terms["model"]
            totals = job.journal().totals()
            spent = EndpointUsage(
                job.run.id, totals["calls"], totals["input_tokens"], totals["output_tokens"], totals["tokens"]
            )
            views.setdefault(identity, EndpointView(*identity, "removed")).spending.append(spent)
        return list(views.values())

    def _usable(self) -> list[dict[str, Any]]:
        return endpoints.list_models(self.home, self.entrant)

    def _own(self, name: str) -> str:
        if not any(entry["by_entrant"] and entry["name"] == name for entry in self._usable()):
            raise NotFound(f"you have added no endpoint {name[:200]!r}")
        return name

    def _jobs(self, seasons: Iterable[StoredSeason]) -> list[AgentJob]:
        return [
            AgentJob(stored_season, run.id)
            for stored_season in seasons
            for run in Context.of_entrants(stored_season, [self.entrant]).record.runs.values()
            if run.entrant.casefold() == self.entrant.casefold()
            and (terms := job_terms(run))
            and terms["endpoint"]
        ]


def _view(entry: dict[str, Any], state: Literal["own", "lent", "removed"]) -> EndpointView:
    private = {"url": entry["url"], "key_ends": entry["key_ends"]} if entry["by_entrant"] else {}
    return EndpointView(entry["name"], entry["protocol"], entry["model"], state, **private)
