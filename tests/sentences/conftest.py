import numpy as np
import pytest

from benchmarks.scenes import write_scenes
from jaxcog.reading.formats.text import read_lines


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes") / "data", train=480, val=32, test=160)


@pytest.fixture(scope="session")
def shuffled(scenes):
    """The test pictures, shuffled among sentences with the same ambiguous word: chance is half."""
    words = np.array([line.split()[2] for line in read_lines(scenes / "test.lc.norm.tok.en")])
    images, rng = np.load(scenes / "images/test.npy"), np.random.default_rng(0)
    for word in np.unique(words):
        images[words == word] = rng.permutation(images[words == word])
    np.save(scenes.parent / "shuffled.npy", images)
    return scenes.parent / "shuffled.npy"
