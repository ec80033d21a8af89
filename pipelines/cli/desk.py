"""Where an entrant's commands go: to the server that the home is logged in to, or else to the home itself."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipelines.remote import RemoteDesk
    from pipelines.service.desk import LocalDesk


def desk(home: Path) -> "LocalDesk | RemoteDesk":
    from pipelines.remote_login import login_file

    if login_file(home).exists():
        from pipelines.remote import RemoteDesk

        return RemoteDesk(home)
    from pipelines.service.desk import LocalDesk

    return LocalDesk(home)
