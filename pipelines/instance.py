"""The home's Dagster instance, which the command line and the UI share."""

from pathlib import Path
from typing import TYPE_CHECKING

from sigmabench.home import Home
from sigmabench.records.files import write_text

if TYPE_CHECKING:
    import dagster as dg

DEFAULT_CONFIG = Path(__file__).with_name("dagster.yaml")


def dagster_home(home: Home) -> Path:
    """The instance's folder. An operator's own dagster.yaml there is left as it is."""
    config = home.root / "dagster" / "dagster.yaml"
    if not config.exists():
        write_text(config, DEFAULT_CONFIG.read_text())
    return config.parent


def open_instance(home: Home) -> "dg.DagsterInstance":
    import dagster as dg
    from dagster._core.instance.config import dagster_instance_config

    folder = str(dagster_home(home))
    own_storage = any(key.endswith("storage") for key in dagster_instance_config(folder)[0])
    event_log = {"module": "pipelines.event_log", "class": "KeptOpenEventLog"}
    event_log_config = {"config": {"base_dir": f"{folder}/history/runs/"}}
    overrides = None if own_storage else {"event_log_storage": event_log | event_log_config}
    # Dagster creates its tables on first use, and two processes that do so at once collide.
    with home.ledger.lease("dagster instance"):
        instance = dg.DagsterInstance.local_temp(folder, overrides)
        instance.get_runs(limit=1)
        instance.all_asset_keys()
    return instance
