import numpy as np
import pytest
from scipy.stats import hypergeom

from masm_ray.reports.shift import fisher_p_value, shift_between

SHARES = 1 / np.arange(1, 41) / (1 / np.arange(1, 41)).sum()


def drawn(rng, size, shares=SHARES):
    return {f"class {at}": int(n) for at, n in enumerate(rng.multinomial(size, shares)) if n}


@pytest.mark.parametrize("sizes", [(300, 300), (200, 2_000_000), (10_000, 5)])
def test_two_random_samples_of_one_corpus_show_no_shift(sizes):
    rng = np.random.default_rng(0)
    shifts = [shift_between(*(drawn(rng, size) for size in sizes)) for _ in range(50)]
    assert sum(bool(shift.by_class) for shift in shifts) <= 1


def test_a_class_that_has_grown_is_shown_and_the_noise_of_the_others_is_not():
    rng, grown = np.random.default_rng(0), 0.92 * SHARES + 0.08 * (np.arange(40) == 9)
    shift = shift_between(drawn(rng, 2_000), drawn(rng, 1_000, grown))
    assert list(shift.by_class) == ["class 9"]
    assert shift.total == shift.by_class["class 9"] == pytest.approx(0.08, abs=0.02)


def test_the_p_values_are_scipys():
    rng = np.random.default_rng(0)
    for totals in (10 ** rng.uniform(0, 6, (200, 2))).astype(int):
        old, new = rng.binomial(totals, rng.random() ** 3 * rng.uniform(0.8, 1, 2))
        exact = hypergeom(totals.sum(), old + new, totals[0])
        wanted = 2 * min(exact.cdf(old), exact.sf(old - 1))
        found = fisher_p_value(int(old), int(new), *totals.tolist())
        assert found == pytest.approx(wanted, rel=1e-5, abs=1e-9)
