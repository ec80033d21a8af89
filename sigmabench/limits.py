"""What a submission may use. The season file's `[limits]` table."""

from pydantic import PositiveFloat, PositiveInt

from sigmabench.records.files import MB
from sigmabench.settings import Settings

__all__ = ["MB", "Limits"]


class Limits(Settings):
    memory_mb: PositiveInt = 4096
    processes: PositiveInt = 128
    scratch_mb: PositiveInt = 512
    work_mb: PositiveInt = 2048
    """An agent job's work folder."""
    output_kb: PositiveInt = 1024
    startup_seconds: PositiveFloat = 300
    call_seconds: PositiveFloat = 60
    evaluation_seconds: PositiveFloat = 3600
    bundle_mb: PositiveInt = 200
    unpacked_mb: PositiveInt = 1000
    bundle_files: PositiveInt = 5000
