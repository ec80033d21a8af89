"""A bundle is a folder, .zip or .tar.gz with main.py at its top."""

from sandbox.bundles.store import bundle_digest, store_bundle

__all__ = ["bundle_digest", "store_bundle"]
