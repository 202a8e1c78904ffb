"""Models come back from joblib and skops as they went in, today's and every past release's."""

import json
import runpy
from pathlib import Path

import joblib
import pytest
import skops.io
from numpy.testing import assert_allclose

SAVED = Path(__file__).parent / "saved"
RELEASES = sorted(path.parent for path in SAVED.glob("*/expected.json"))
WRITER = runpy.run_path(str(SAVED / "write.py"))
answers = WRITER["answers"]


def load_skops(path):
    """Load a file that needs no trust beyond annest's own classes."""
    types = skops.io.get_untrusted_types(file=path)
    assert [name for name in types if not name.startswith("annest.")] == []
    return skops.io.load(path, trusted=types)


DUMP = {"joblib": joblib.dump, "skops": skops.io.dump}
LOAD = {"joblib": joblib.load, "skops": load_skops}


@pytest.fixture(scope="module")
def fitted():
    return WRITER["fitted_models"]()


@pytest.mark.parametrize("tool", LOAD)
def test_a_round_trip_changes_no_answer(fitted, tool, tmp_path):
    models, new_rows = fitted
    DUMP[tool](models, tmp_path / "models")
    loaded = LOAD[tool](tmp_path / "models")
    for name, model in models.items():
        assert answers(loaded[name], new_rows) == answers(model, new_rows), name


@pytest.mark.parametrize("tool", LOAD)
def test_models_saved_by_each_release_answer_as_they_did(tool):
    assert RELEASES
    for release in RELEASES:
        record = json.loads((release / "expected.json").read_text("utf-8"))
        models = LOAD[tool](release / f"models.{tool}")
        for name, expected in record["answers"].items():
            found = answers(models[name], record["new_rows"])
            for call, values in expected.items():
                where = f"{release.name}: {name}, {call}"
                assert_allclose(found[call], values, rtol=1e-7, atol=1e-9, err_msg=where)
