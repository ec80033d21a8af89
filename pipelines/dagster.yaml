telemetry:
  enabled: false

nux:
  enabled: false

# Even a read-only UI serves captured output, and a library may print sealed data as it crashes.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

concurrency:
  runs:
    # Each queue has its own limit, so that neither agent jobs nor backfills can hold up trials.
    max_concurrent_runs: -1
    tag_concurrency_limits:
      - {key: sigmabench/queue, value: trials, limit: 4}
      - {key: sigmabench/queue, value: agents, limit: 4}
      - {key: dagster/backfill, limit: 2}

run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 30
