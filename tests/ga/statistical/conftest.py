import numpy as np
import pytest

from tests.ga.statistical.small_builds import LYRICS, write_build
from vocalflows_ga.statistical import train_statistical


@pytest.fixture(scope="session")
def small_build(tmp_path_factory):
    return write_build(tmp_path_factory.mktemp("statistical") / "data", dict.fromkeys(LYRICS, ()))


@pytest.fixture(scope="session")
def model_folder(small_build):
    train_statistical(small_build, small_build.parent / "model")
    return small_build.parent / "model"


@pytest.fixture
def rng():
    return np.random.default_rng(0)
