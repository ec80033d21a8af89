"""Where work stands in the home's queue, whichever process is the dispatcher."""

import threading
from typing import NamedTuple

from pipelines.queue.backlog import Backlog
from pipelines.queue.work import AGENTS, ORGANIZER, TRIALS, Work
from sigmabench.home import Home
from sigmabench.season.sessions import iso_time


class Place(NamedTuple):
    work: Work
    number: int | None
    """1 is next in its queue. None is under way."""

    @property
    def title(self) -> str:
        return "agent job" if self.work.queue == AGENTS else f"trial {self.work.name}"

    @property
    def since(self) -> str:
        return iso_time(self.work.since)


class Standing(NamedTuple):
    places: list[Place]
    """Of trials, and then of agent jobs. Finals take no place: how fast one goes is sealed."""
    for_organizer: int
    """How many finals and repairs are to be done."""


class WaitingLine:
    """One `Backlog` for all of a server's threads, so that a look costs only what has changed."""

    def __init__(self, home: Home) -> None:
        self._backlog, self._lock = Backlog(home), threading.Lock()

    def now(self) -> Standing:
        places = []
        with self._lock:
            pending = self._backlog.update()
            for queue in (TRIALS, AGENTS):
                of_entrants = [work for work in pending if work.queue == queue and work.owner != ORGANIZER]
                under_way, waiting = self._backlog.in_order(of_entrants)
                places += [Place(work, None) for work in under_way]
                places += [Place(work, number) for number, work in enumerate(waiting, 1)]
        return Standing(places, len(pending) - len(places))

    def place_of(self, run_id: str) -> Place | None:
        """Of the run's foremost work."""
        return next((place for place in self.now().places if place.work.run == run_id), None)
