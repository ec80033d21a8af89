"""Bundles, and the isolation in which they run."""
