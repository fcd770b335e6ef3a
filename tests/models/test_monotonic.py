import itertools

import jax
import numpy as np

from jaxcog.models.layers.monotonic import PairHMM, Place


def test_belief_is_the_sum_over_all_monotonic_paths():
    rng, follower, lengths = np.random.default_rng(0), PairHMM(embedding=3, heads=1), (5, 4)
    source, written = np.float32(rng.normal(size=(5, 2, 3))), np.float32(rng.normal(size=(3, 3)))
    sounds = follower.sounds(source.reshape(10, 3))
    is_phone = np.arange(5)[:, None] < np.array([lengths])
    place, _ = jax.jit(PairHMM.__call__)(follower, Place.first(5, 2), written, sounds, is_phone)

    moves = np.exp(np.array(follower.moves[...]))
    for cognate, length in enumerate(lengths):
        likeness = np.exp(3 * np.tanh(written @ source[:, cognate].T / 4.5))
        mass = np.zeros(5)
        for path in itertools.combinations_with_replacement(range(length), 3):
            weight = 0.1 ** path[0]
            for time, (here, there) in enumerate(itertools.pairwise(path), 1):
                by = there - here
                weight *= moves[by] * (likeness[time, here] if by else 1) if by < 4 else 0
            mass[path[-1]] += weight
        np.testing.assert_allclose(place.belief[:, cognate], mass / mass.sum(), atol=1e-4)
        np.testing.assert_allclose(place.fit[cognate], np.log(mass.sum()), atol=1e-3)
