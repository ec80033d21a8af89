"""Where an entrant's commands go."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipelines.service.desk import LocalDesk


def desk(home: Path) -> "LocalDesk":
    from pipelines.service.desk import LocalDesk

    return LocalDesk(home)
