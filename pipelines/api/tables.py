"""The API's own tables. They share the ledger's database, and are no part of its chain."""

import sqlalchemy as sa

from sigmabench.errors import BadInput
from sigmabench.home import Home

FORMAT = 1

_SCHEMA = sa.MetaData()
_FORMAT = sa.Table("api_format", _SCHEMA, sa.Column("version", sa.Integer, nullable=False))
KEYS = sa.Table(
    "api_keys",
    _SCHEMA,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("sha256", sa.Text, nullable=False, unique=True),
    sa.Column("entrant", sa.Text, nullable=False),
    sa.Column("scopes", sa.Text, nullable=False),
    sa.Column("issued", sa.Text, nullable=False),
    sa.Column("revoked", sa.Text),
)
UPLOADS = sa.Table(
    "api_uploads",
    _SCHEMA,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("season", sa.Text, primary_key=True),
    sa.Column("bundle", sa.Text, primary_key=True),
    sa.Column("bytes", sa.BigInteger, nullable=False),
)
STARTS = sa.Table(
    "api_starts",
    _SCHEMA,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("season", sa.Text, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
)


def create_tables(home: Home) -> None:
    with home.ledger.lease("api schema"), home.ledger.engine.begin() as connection:
        _SCHEMA.create_all(connection)
        if (version := connection.scalar(sa.select(_FORMAT.c.version))) is None:
            connection.execute(_FORMAT.insert().values(version=FORMAT))
        elif version > FORMAT:
            raise BadInput(f"the API's tables were written by a newer σ-Bench (format {version}); upgrade")
