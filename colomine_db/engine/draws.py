"""Random numbers: one stream per replicate and feature, and a generator that kernels can carry."""

import hashlib

import numpy as np

from colomine_db.engine.kernel import Array, inlined


def stream(seed: int, replicate: int, label: str) -> np.random.Generator:
    """Keyed by label, so that a feature's draws do not depend on which others are analysed."""
    key = int.from_bytes(hashlib.blake2b(label.encode(), digest_size=16).digest())
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(replicate, key)))


def kernel_state(random: np.random.Generator) -> Array:
    return random.integers(0, 2**64, 1, np.uint64)


@inlined
def uniform(state: Array) -> float:
    """Return the next number in [0, 1) of a SplitMix64 sequence."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@inlined
def below(state: Array, count: int) -> np.uint64:
    return np.uint64(np.int64(uniform(state) * count))


@inlined
def in_unit_disc(state: Array) -> tuple[float, float]:
    while True:
        x, y = 2 * uniform(state) - 1, 2 * uniform(state) - 1
        if x * x + y * y <= 1:
            return x, y
