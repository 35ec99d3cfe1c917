"""Random streams that derive from names, so that no result depends on the order of jobs."""

import hashlib

import numpy as np


def seed_of(*names: object) -> int:
    return int.from_bytes(hashlib.sha256("/".join(map(str, names)).encode()).digest()[:4], "big")


def random_of(*names: object) -> np.random.Generator:
    return np.random.default_rng(seed_of(*names))
