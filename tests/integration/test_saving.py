"""Models come back from joblib and skops as they went in, today's and those of every format."""

import json
import pickle
import runpy
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose

from annest import GRNNRegressor, _estimator

SAVED = Path(__file__).parent / "saved"
WRITER = runpy.run_path(str(SAVED / "write.py"))
answers = WRITER["answers"]
RECORDS = {
    path.parent.name: json.loads(path.read_text("utf-8")) for path in SAVED.glob("*/expected.json")
}
FIXTURES = [(folder, name) for folder in sorted(RECORDS) for name in RECORDS[folder]["answers"]]


def load_skops(path):
    """Load a file that needs no trust beyond annest's own classes and a search's parts."""
    types = skops.io.get_untrusted_types(file=path)
    trusted = ("annest.", "sklearn.model_selection.", "sklearn.metrics.")
    assert [name for name in types if not name.startswith(trusted)] == []
    return skops.io.load(path, trusted=types)


DUMP = {"joblib": joblib.dump, "skops": skops.io.dump}
LOAD = {"joblib": joblib.load, "skops": load_skops}


@cache
def load_bundle(path):
    return LOAD[path.suffix[1:]](path)


def test_a_round_trip_changes_no_answer(tmp_path, subtests):
    models, new_rows = WRITER["fitted_models"]()
    for name, model in models.items():
        expected = answers(model, new_rows)
        for tool in LOAD:
            with subtests.test(f"{name} in {tool}"):
                DUMP[tool](model, tmp_path / "model")
                np.testing.assert_equal(answers(LOAD[tool](tmp_path / "model"), new_rows), expected)


@pytest.mark.parametrize("tool", LOAD)
@pytest.mark.parametrize(("folder", "name"), FIXTURES)
def test_saved_models_answer_as_they_did(folder, name, tool):
    record, path = RECORDS[folder], SAVED / folder / f"{name}.{tool}"
    # The folder 0.1.0 has all its models in one file, written under numpy 1.26.
    model = LOAD[tool](path) if path.exists() else load_bundle(path.with_stem("models"))[name]
    found = answers(model, record["new_rows"])
    for call, expected in record["answers"][name].items():
        if folder in ("0.1.0", "format-1") and is_learned_again(name, call):
            assert np.shape(found[call]) == np.shape(expected), call
            assert np.isfinite(found[call]).all(), call
            # With inputs, 0.1.0 put a promotion's effect on the wrong steps.
            if call == "forecast" and name != "automatic_inputs":
                spread = np.nanstd(found["history"], axis=0)
                assert np.all(np.abs(np.subtract(found[call], expected)).mean(axis=0) < spread)
        else:
            assert_allclose(found[call], expected, rtol=1e-7, atol=1e-9, err_msg=call)


def is_learned_again(name, call):
    """A format 1 forecaster gets new bands, and a new model too if it had chosen its own."""
    if name.startswith("automatic") or name == "forecaster":
        return call in ("forecast", "interval", "samples")
    return name.startswith(("given", "forecaster_given")) and call in ("interval", "samples")


def test_a_file_of_a_newer_format_is_refused(monkeypatch):
    model = GRNNRegressor().fit([[0], [1], [2]], [0, 1, 4])
    with monkeypatch.context() as future:
        future.setattr(_estimator, "FORMAT", _estimator.FORMAT + 1)
        saved = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"GRNNRegressor was saved in format 3.*Upgrade annest"):
        pickle.loads(saved)
