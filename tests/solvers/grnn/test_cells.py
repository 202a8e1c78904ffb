import numpy as np
import pytest
from numpy.testing import assert_allclose

from annest._solvers.grnn import cells
from annest._solvers.grnn.kernel_mean import LeftOut, make_keys, neighbourhoods


@pytest.mark.parametrize("labels", [None, np.arange(6000) // 3], ids=["rows", "groups"])
@pytest.mark.parametrize("spread", [0.5, 8, 300])
def test_skipping_far_cells_keeps_the_tolerance(spread, labels, monkeypatch):
    monkeypatch.setattr(cells, "_MANY_ROWS", 0)
    rng = np.random.default_rng(0)
    rows, weight = spread * rng.normal(size=(6000, 3)), rng.lognormal(size=6000)
    rows[0, 0] = 1e6
    values, keys = rng.standard_t(3, (6000, 2)), make_keys(rows, weight)
    cut = cells.make_cells(rows, weight, values)
    for queries, own in (
        (2 * rows[1:200], None),
        (rows[1:200], LeftOut.of(np.arange(1, 200), labels)),
    ):
        found, exact = (
            cells.nearby(queries, keys, values, cut, own),
            neighbourhoods(queries, keys, values, own),
        )
        assert_allclose(found.means, exact.means, atol=1e-3)
        assert_allclose(found.support, exact.support, rtol=1e-3)
        assert_allclose(found.distance, exact.distance, atol=1e-2)
