"""What the Dagster UI loads: one asset graph for each season in the home."""

import dagster as dg

from assets.factory import step_asset
from assets.steps.graph import Graph
from sigmabench.home import Home, default_home


@dg.definitions
def definitions() -> dg.Definitions:
    home = Home(default_home())
    graphs = [Graph(home.season(name)) for name in home.season_names()]
    return dg.Definitions(
        assets=[step_asset(graph, step) for graph in graphs for step in graph.steps.values()],
        executor=dg.in_process_executor,
    )
