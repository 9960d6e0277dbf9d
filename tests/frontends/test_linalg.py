import pytest

from tests.frontends import tensor_programs


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_random_programs_on_tensors_agree_with_numpy(first):
    for seed in range(first, first + 20):
        tensor_programs.check(seed)
