"""An agent job as a Dagster run in this process."""

import dagster as dg

from assets.agents import RunJob, agent_asset
from assets.factory import runs_partitions
from assets.steps.graph import Graph
from pipelines.instance import open_instance
from pipelines.launch import ONE_AT_A_TIME, QUIET
from sigmabench.errors import PlatformFault
from sigmabench.home import OpenSeason
from sigmabench.records.runs import Run


def launch_job(opened: OpenSeason, run: Run, run_job: RunJob) -> None:
    asset = agent_asset(Graph(opened, run.id), run.task, run_job)
    with ONE_AT_A_TIME, open_instance(opened.home) as instance:
        with opened.home.ledger.lease("dagster partitions"):
            instance.add_dynamic_partitions(str(runs_partitions(opened.name, run.task).name), [run.id])
        try:
            dg.materialize([asset], QUIET, instance, partition_key=run.id)
        except dg.Failure as failure:
            raise PlatformFault(f"{failure}\nGo on with `sigmabench run resume {run.id}`.") from failure
