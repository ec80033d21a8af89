"""Secrets, and the keys and random generators derived from them."""

from __future__ import annotations

import hmac
import secrets

from sigmabench.lazy import np


def new_secret() -> bytes:
    """128 bits: the simulator is public, so a smaller seed could be searched for."""
    return secrets.token_bytes(16)


def derive(secret: bytes, *purpose: object) -> bytes:
    """A key for one purpose, which tells nothing about the secret or about other purposes' keys."""
    return hmac.digest(secret, "/".join(map(str, purpose)).encode(), "sha256")


def generator(secret: bytes, *purpose: object) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(derive(secret, *purpose)))


def secret_of(seed: int) -> bytes:
    """The secret of a rehearsal: a simulation that anyone can make again from its seed."""
    return derive(b"rehearsal", seed)[:16]
