"""What a market's SQL views are made of. pyarrow is loaded only when one is used."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from sigmabench.lazy import pl
from sigmabench.records.store import Artifact

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.dataset as ds


class Visible(NamedTuple):
    """All that a view may show. What is sealed is absent from it."""

    find: Callable[[str, str], Artifact | None]
    """(window, key) → that artifact of the window."""
    scorecards: Callable[[], Iterable[tuple[str, Artifact]]]
    """Each with the id of its evaluation."""


class View(NamedTuple):
    table: Callable[[], Any]
    """Gives an Arrow table or dataset, or a polars frame."""
    columns: str = "*"
    """What to select from it, in SQL."""


def dataset(
    files: Sequence[tuple[Artifact, str, Mapping[str, Any]]], schema: "pl.Schema | pa.Schema"
) -> "ds.Dataset":
    """Stored parts as one table. Each comes with the values of the columns that it does not hold."""
    import pyarrow.dataset as ds
    from pyarrow import fs

    paths, constants = [], []
    for artifact, part, values in files:
        paths.append(str(artifact.path(part)))
        constants.append(
            reduce(operator.and_, (ds.field(k) == v for k, v in values.items()), ds.scalar(True))
        )
    if isinstance(schema, pl.Schema):
        schema = schema.to_frame().to_arrow(compat_level=pl.CompatLevel.oldest()).schema
    filesystem = fs.LocalFileSystem(use_mmap=True)
    return ds.FileSystemDataset.from_paths(paths, schema, ds.IpcFileFormat(), filesystem, constants)
