import pytest
from fuzz.seeds import SEEDS
from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_and_past_finds_hold_whole_and_cut_short(name):
    assert SEEDS[name]
    for seed in SEEDS[name]:
        for end in {len(seed), *range(0, len(seed), 1 + len(seed) // 40)}:
            TARGETS[name](seed[:end])
