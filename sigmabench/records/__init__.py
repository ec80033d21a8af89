"""What a season leaves behind: stored artifacts with their manifests, and the ledger."""
