"""The ledger's tables, and their migrations."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

from sigmabench.records.chain import Event, index_run
from sigmabench.records.database import execute_on
from sigmabench.records.events import RunStarted
from sigmabench.records.schema import Schema

if TYPE_CHECKING:
    from alembic.operations import Operations


def _index_runs(op: "Operations") -> None:
    RUNS.create(connection := op.get_bind())
    for row in connection.execute(EVENTS.select().where(EVENTS.c.kind == RunStarted.kind)).all():
        index_run(execute_on(connection), Event(*row))


# Version 2 has amendments. The first release would overlook them, and its check of the version stops it.
SCHEMA = Schema(
    "ledger", {1: lambda op: op.create_index("events_by_kind", "events", ["season", "kind"]), 2: _index_runs}
)
EVENTS = sa.Table(
    "events",
    SCHEMA.tables,
    sa.Column("season", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("ts", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("run", sa.Text, nullable=False),
    sa.Column("data", sa.Text, nullable=False),
    sa.Column("previous", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Index("events_by_run", "season", "run"),
    sa.Index("events_by_kind", "season", "kind"),
)
# It repeats the `run_started` events, so that an entrant's runs are found without reading the season.
RUNS = sa.Table(
    "run_index",
    SCHEMA.tables,
    sa.Column("season", sa.Text, primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True, autoincrement=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("run", "task", "track", "owner")),
    sa.Index("runs_by_owner", "season", "owner", "task", "track", "seq"),
    sa.Index("runs_by_board", "season", "task", "track", "seq"),
)
