"""Runs in a peer's environment: reads a job's inputs from a file, and leaves its timing there."""

import importlib
import pickle
import sys
from pathlib import Path

peer, job, letter = sys.argv[1:]
inputs = pickle.loads(Path(letter).read_bytes())
timing = getattr(importlib.import_module(f"benchmarks.peers.{peer}"), job)(**inputs)
Path(letter).write_bytes(pickle.dumps(timing))
