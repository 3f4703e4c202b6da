import pytest

from masm_ray.encoders.ahead import one_ahead


def test_results_come_in_order_with_at_most_one_item_read_ahead_and_errors_surface():
    items = iter([1, 2, 4, 0])
    results = one_ahead(lambda item: 1 / item, items)
    assert next(results) == 1 and next(items) == 4
    assert next(results) == 0.5
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert list(one_ahead(str, [])) == []
