"""A run and a trial's feedback in a terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pipelines.cli.common import show
from pipelines.cli.printing import show_diagnostics
from scoring.pages import words

if TYPE_CHECKING:
    from sigmabench.views.runs import RunView, Trial

_NAMES = {"queries_left": "trials_left", "charged": "trials_used", "budget": "trials_allowed"}
_MEANINGS = {
    "queued": "nothing has been submitted yet",
    "scoring": "the final is declared, and its result shows at the release",
    "prospective": "declared before its window began",
    "retrospective": "declared after its window began",
}
_TRIAL_COLUMNS = ("trial", "status", "metric", "score", "effect", "gain_over_polished", "failure")


def _for_people(record: Mapping[str, Any]) -> dict[str, Any]:
    """Without the fields that hold nothing."""
    found = {_NAMES.get(name, name): value for name, value in record.items() if value not in (None, [])}
    if "score" in found:
        found["score"] = words.percent(found["score"])
    for name in ("state", "timing"):
        if found.get(name) in _MEANINGS:
            found[name] += f" ({_MEANINGS[found[name]]})"
    return found


def show_run(run: "RunView") -> None:
    trials = [{name: trial.get(name) for name in _TRIAL_COLUMNS} for trial in run["trials"]]
    fields = {name: value for name, value in run.items() if name not in ("trials", "final", "next")}
    show(_for_people(fields | {"trials": list(map(_for_people, trials))}))
    show({f"final_{name}": value for name, value in _for_people(run["final"] or {}).items()})
    show(_for_people({"next": run["next"]}))


def show_trial(trial: "Trial") -> None:
    show(_for_people({name: value for name, value in trial.items() if name != "diagnostics"}))
    show_diagnostics(trial.get("diagnostics"))
    if trial["status"] == "completed":
        claim = "--claim edge|no-edge --effect X --interval LOW HIGH"
        again = "submit again, or " if trial["queries_left"] else ""
        show({"next": f"{again}sigmabench final {trial['run']} {trial['trial']} {claim}"})
