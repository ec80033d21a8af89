"""The `sigmabench` command. Modules here import heavy libraries inside commands, to start fast."""
