"""Dagster's Celery executor on Redis, set up so that losing a worker loses no work."""

import os
from collections.abc import Iterator
from typing import Any

import celery
import dagster as dg
from celery.exceptions import Ignore
from dagster._core.execution.retries import RetryMode
from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from assets.presence import present
from pipelines.serving import BROKER_VARIABLE
from sigmabench.home import Home, default_home

# Redis hands a step out again once it has gone unacknowledged for this long, its worker dead or not.
REDELIVERY_SECONDS = 30

_SETTINGS = {
    "task_acks_late": True,
    "task_reject_on_worker_lost": True,
    "task_default_queue": "trials",
    "worker_prefetch_multiplier": 1,
    # Dagster keeps loaded definitions for the life of a process, and would miss a new season.
    "worker_max_tasks_per_child": 1,
    "broker_connection_retry_on_startup": True,
    "broker_transport_options": {"visibility_timeout": REDELIVERY_SECONDS, "unacked_restore_throttle": 1},
}


class _Executor(CeleryExecutor):
    def __init__(self) -> None:
        # The URL can hold a password, so it stays out of the run config, which the UI shows.
        url = os.environ[BROKER_VARIABLE]
        super().__init__(RetryMode.ENABLED, broker=url, backend=url, config_source=_SETTINGS)

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        with present(Home(default_home()), plan_context.instance, plan_context.run_id):
            yield from super().execute(plan_context, execution_plan)


@dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
def cluster_executor(_: dg.InitExecutorContext) -> dg.Executor:
    return _Executor()


class OneAtATime(celery.Task):
    """A step that is handed out again while its first worker lives is put back, and not run beside it."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        with Home(default_home()).ledger.lease(f"celery task {self.request.id}", wait=False) as held:
            if not held:
                raise self.retry(countdown=REDELIVERY_SECONDS / 2)
            if self.AsyncResult(self.request.id).ready():
                raise Ignore
            return self.run(*arguments, **options)


def run_worker(queue: str, slots: int) -> None:
    app = make_app(_Executor().app_args())
    create_task(app, base=OneAtATime, max_retries=None)
    options = {
        "queues": queue,
        "concurrency": slots,
        "hostname": f"{queue}-{os.getpid()}@%h",
        "loglevel": "INFO",
    }
    quiet = ["--without-gossip", "--without-mingle"]
    app.worker_main(["worker", *(f"--{name}={value}" for name, value in options.items()), *quiet])
