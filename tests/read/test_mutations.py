from collections import Counter

import pytest

from tests.generators.mutations import mutant, outcome


@pytest.mark.parametrize("first", range(0, 600, 150))
def test_damaged_programs_compile_or_are_refused(first):
    outcomes = Counter(outcome(mutant(seed)) for seed in range(first, first + 150))
    assert outcomes.keys() == {"compiled", "refused"}
