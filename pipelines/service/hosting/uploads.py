"""Uploaded bundles. The store is shared and named by content, so a digest is usable only by who sent it."""

import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from pipelines.service.accounts.tables import UPLOADS, now
from pipelines.service.hosting.quotas import Quotas
from pipelines.service.runs.trials import take_bundle
from sigmabench.errors import BadInput, NotFound, Refused
from sigmabench.home import StoredSeason
from sigmabench.limits import MB
from sigmabench.records.files import UNFINISHED
from sigmabench.records.ledger_tables import EVENTS

# An empty file or a folder takes room too.
_BLOCK = 4096
_LONGEST_NAME = 100


class Upload(NamedTuple):
    bundle: str
    bytes: int
    name: str | None
    """That of the file, if the portal took it."""
    uploaded: str | None


@dataclass(frozen=True)
class Uploads:
    """One entrant's bundles in one season."""

    stored_season: StoredSeason
    owner: str

    @classmethod
    def of(cls, stored_season: StoredSeason) -> Self:
        """Those of whoever opened the season."""
        return cls(stored_season, stored_season.home.principal.owner)

    def listed(self, *conditions: Any) -> list[Upload]:
        query = sa.select(*UPLOADS.c[Upload._fields]).where(self._own, *conditions).order_by(UPLOADS.c.bundle)
        with self.stored_season.home.ledger.engine.connect() as connection:
            return [Upload(*row) for row in connection.execute(query)]

    def get(self, digest: str) -> Upload:
        found = re.fullmatch("[0-9a-f]{64}", digest) and self.listed(UPLOADS.c.bundle == digest)
        if not found or not (self.stored_season.home.bundles / digest).is_dir():
            raise NotFound(f"there is no bundle {digest[:64]}; upload it first")
        return found[0]

    @contextmanager
    def holding(self, digest: str | None) -> Iterator[Path | None]:
        """The folder of one of these bundles, which cannot be deleted meanwhile."""
        if digest is None:
            yield None
            return
        self.get(digest)
        with self.stored_season.home.ledger.lease(self._lease(digest)):
            yield self.stored_season.home.bundles / self.get(digest).bundle

    def refuse_when_full(self, quotas: Quotas) -> None:
        stored = self.listed()
        if len(stored) >= quotas.bundles or sum(upload.bytes for upload in stored) >= quotas.stored_mb * MB:
            raise Refused(
                f"an entrant may store {quotas.bundles} bundles or {quotas.stored_mb} MB in a season,"
                " and that is used up; delete some that no run uses, or ask the organizer for more"
            )

    def keep(self, source: Path, name: str | None = None) -> Upload:
        """Store an archive or a folder."""
        try:
            digest = take_bundle(self.stored_season, source)
        except BadInput as error:
            raise BadInput(str(error).replace(str(source), "bundle")) from None
        home = self.stored_season.home
        with home.ledger.lease(_store_lease(digest)):
            if not (home.bundles / digest).is_dir():
                # Another entrant has just deleted a bundle with the same files.
                take_bundle(self.stored_season, source)
            row = UPLOADS.insert().values(
                owner=self.owner,
                season=self.stored_season.name,
                bundle=digest,
                bytes=sum(max(path.stat().st_size, _BLOCK) for path in (home.bundles / digest).rglob("*")),
                name=name and "".join(filter(str.isprintable, name))[:_LONGEST_NAME],
                uploaded=now(),
            )
            with suppress(sa.exc.IntegrityError), home.ledger.engine.begin() as connection:
                connection.execute(row)
        return self.get(digest)

    def used(self) -> dict[str, list[str]]:
        """By bundle, the entrant's runs whose record names it. An audit needs even a rejected one."""
        runs: dict[str, list[str]] = defaultdict(list)
        with self.stored_season.home.ledger.reading(self.stored_season.name) as chain:
            for event in chain.of_runs(chain.runs_of([self.owner])) if chain else ():
                if (digest := event.data.get("bundle")) and event.run not in runs[digest]:
                    runs[digest].append(event.run)
        return dict(runs)

    def delete(self, digest: str) -> Upload:
        """Its files go too, unless they are also another's upload or part of any run."""
        upload, ledger = self.get(digest), self.stored_season.home.ledger
        with ledger.lease(self._lease(digest), wait=False) as free:
            if not free:
                raise Refused("that bundle is being submitted just now")
            if runs := self.used().get(digest):
                raise Refused(f"that bundle is part of the record of run {runs[0]}, and stays")
            wanted = sa.or_(
                sa.exists().where(UPLOADS.c.bundle == digest),
                sa.exists().where(EVENTS.c.data.contains(digest)),
            )
            with ledger.lease(_store_lease(digest)):
                with ledger.engine.begin() as connection:
                    connection.execute(UPLOADS.delete().where(self._own, UPLOADS.c.bundle == digest))
                with ledger.engine.connect() as connection:
                    if not connection.scalar(sa.select(wanted)):
                        _remove(self.stored_season.home.bundles / digest)
        return upload

    @property
    def _own(self) -> sa.ColumnElement[bool]:
        return sa.and_(UPLOADS.c.owner == self.owner, UPLOADS.c.season == self.stored_season.name)

    def _lease(self, digest: str) -> str:
        return f"upload {digest} of {self.owner}"


def _store_lease(digest: str) -> str:
    return f"stored bundle {digest}"


def _remove(folder: Path) -> None:
    """Moved aside first, so that a crash leaves no half of a bundle under its digest."""
    aside = Path(tempfile.mkdtemp(prefix=UNFINISHED, dir=folder.parent))
    # The store sweeps such folders away by itself, and may be quicker.
    with suppress(FileNotFoundError):
        folder.rename(aside / folder.name)
    shutil.rmtree(aside, ignore_errors=True)
