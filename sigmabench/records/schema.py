"""Versions of tables in the ledger's database, and their migration with Alembic's operations."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import sqlalchemy as sa

from sigmabench.records.formats import refuse_newer

if TYPE_CHECKING:
    from alembic.operations import Operations


class Schema:
    """A set of tables that change together. Their version stands in the table `NAME_format`."""

    def __init__(self, name: str, migrations: Mapping[int, Callable[["Operations"], object]]) -> None:
        """`migrations` holds, for each earlier version, what turns it into the next."""
        self.name = name
        self.version = len(migrations) + 1
        self.tables = sa.MetaData()
        self._migrations = migrations
        self._format = sa.Table(
            f"{name}_format", self.tables, sa.Column("version", sa.Integer, nullable=False)
        )

    def found(self, connection: sa.Connection) -> int | None:
        """The stored version, or None where the tables have not been made. It writes nothing."""
        if not sa.inspect(connection).has_table(self._format.name):
            return None
        version: int | None = connection.scalar(sa.select(self._format.c.version))
        refuse_newer(f"the {self.name} tables", version or 0, self.version)
        return version

    def migrate(self, connection: sa.Connection) -> None:
        """Make the tables or bring them up to date, within the caller's exclusive transaction."""
        found = self.found(connection)
        if found is None:
            self.tables.create_all(connection)
            connection.execute(self._format.insert().values(version=self.version))
        elif found < self.version:
            from alembic.migration import MigrationContext
            from alembic.operations import Operations

            operations = Operations(MigrationContext.configure(connection))
            for version in range(found, self.version):
                self._migrations[version](operations)
            connection.execute(self._format.update().values(version=self.version))
