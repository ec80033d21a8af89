"""The ways in: Dagster definitions, the command line and the HTTP API."""
