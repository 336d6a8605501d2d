"""The fuzzer's mutations, seeded and without coverage guidance."""

import random

import pytest

from tests.fuzz.targets import TARGETS, mutate_bytes, open_or_refuse

MUTANTS = 600


@pytest.mark.parametrize("name", TARGETS)
def test_a_mutated_file_opens_and_scores_or_is_refused(name):
    target, chance = TARGETS[name], random.Random(0)
    seeds = target.seeds()
    assert all(map(open_or_refuse, seeds))
    opened = 0
    for _ in range(MUTANTS):
        content = chance.choice(seeds)
        for _ in range(chance.choice([1, 1, 2])):
            content = (mutate_bytes if chance.random() < 0.15 else target.mutate)(content, chance)
        opened += open_or_refuse(content) is not None
    # Mutations that were all harmless, or all fatal, would test little.
    assert 0.1 < opened / MUTANTS < 0.9
