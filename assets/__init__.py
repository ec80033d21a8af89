"""The asset graph of a season: what each step reads, calls and records."""
