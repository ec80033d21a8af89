"""May the season be frozen?"""

from assets.steps.graph import Graph
from sigmabench.errors import Refused


def require_freezable(graph: Graph) -> None:
    """Refuse, with the cause, unless the season is built and fit to be frozen."""
    states = graph.states()
    for step in graph.steps.values():
        for state in states[step.name].values():
            if step.window == "train" and state.kind != "fresh":
                raise Refused(f"season {graph.opened.name} cannot be frozen: {step.name}: {state.why}")
