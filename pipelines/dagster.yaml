telemetry:
  enabled: false

# Even a read-only UI serves captured output, and a library may print sealed data as it crashes.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

concurrency:
  runs:
    max_concurrent_runs: 4

run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 30
