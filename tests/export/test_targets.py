"""Each export is run by the real program, once for all the models, since programs start slowly."""

import json
import shutil
import subprocess
import sys
from itertools import pairwise

import numpy as np
import onnx
import openpyxl
import pytest
from onnx.reference import ReferenceEvaluator
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from annest import GRNNRegressor, LMMLPRegressor
from annest.export import to_c, to_excel, to_matlab, to_onnx, to_python

EXPORTS = [to_python, to_c, to_matlab, to_onnx, lambda model: to_excel(model, "unwritten.xlsx")]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check_lines(cases, printed):
    for case, line in zip(cases, printed.splitlines(), strict=True):
        case.check(np.array(line.split(), dtype=float))


def test_python(cases, tmp_path):
    script = []
    for i, case in enumerate(cases):
        (tmp_path / f"model_{i}.py").write_text(to_python(case.model), "utf-8")
        script.append(f"import model_{i} as m; print([*map(m.predict, {case.queries.tolist()})])")
    # Without site-packages, so that numpy is out of reach.
    printed = run(tmp_path, sys.executable, "-S", "-E", "-c", "\n".join(script))
    for case, line in zip(cases, printed.splitlines(), strict=True):
        found = json.loads(line)
        assert isinstance(found[0], float if case.model.n_outputs_ == 1 else list)
        case.check(found)


@pytest.mark.parametrize("row", [[1, 2, 3], [1, 2, 3, 4, 5], [1, 2, float("nan"), 4]])
def test_python_refuses_a_bad_row(cases, row):
    module = {}
    exec(to_python(cases[0].model, name="strength"), module)
    with pytest.raises(ValueError, match="4 finite numbers"):
        module["strength"](row)


@needs("gcc")
def test_c(cases, tmp_path):
    functions, calls = [], []
    for i, case in enumerate(cases):
        functions.append(to_c(case.model, name=f"model_{i}"))
        for row in case.queries.tolist():
            calls.append(f"model_{i}((double[]){{{str(row)[1:-1]}}}, y);")
            calls += [f'printf("%.17g ", y[{j}]);' for j in range(case.model.n_outputs_)]
        calls.append('puts("");')
    main = ["#include <stdio.h>", "int main(void) {", "double y[2];", *calls, "}"]
    (tmp_path / "main.c").write_text("\n".join(functions + main), "utf-8")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
    run(tmp_path, "gcc", *strict, "main.c", "-o", "main", "-lm")
    check_lines(cases, run(tmp_path, tmp_path / "main"))
    assert "void predict(const double *x, double *y)" in to_c(cases[0].model)


@needs("octave")
def test_matlab(cases, tmp_path):
    script = []
    for i, case in enumerate(cases):
        (tmp_path / f"model_{i}.m").write_text(to_matlab(case.model, name=f"model_{i}"), "utf-8")
        rows = ";".join(str(row)[1:-1] for row in case.queries.tolist())
        script.append(f"fprintf('%.17g ', model_{i}([{rows}])'); fprintf('\\n');")
    check_lines(cases, run(tmp_path, "octave", "--no-gui", "--norc", "--eval", "\n".join(script)))
    assert to_matlab(cases[0].model).startswith("function y = annest_predict(x)")


@needs("soffice")
def test_excel(cases, tmp_path):
    names = [f"model_{i}.xlsx" for i in range(len(cases))]
    for name, case in zip(names, cases, strict=True):
        to_excel(case.model, tmp_path / name)
        # As a user would: fill the formulas down, and type the inputs in. One row stays empty.
        book = openpyxl.load_workbook(tmp_path / name)
        sheet, n_inputs = book["Predict"], case.queries.shape[1]
        formulas = [
            openpyxl.formula.translate.Translator(c.value, "A2") for c in sheet[2][n_inputs:]
        ]
        for at, row in enumerate([*case.queries.tolist(), [None] * n_inputs], 3):
            sheet.append(row + [formula.translate_formula(f"A{at}") for formula in formulas])
        book.save(tmp_path / name)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    run(
        tmp_path,
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        "out",
        *names,
    )

    for name, case in zip(names, cases, strict=True):
        sheet = openpyxl.load_workbook(tmp_path / "out" / name, data_only=True)["Predict"]
        header, centre, *rows, empty = sheet.values
        n_inputs = case.queries.shape[1]
        case.check([row[n_inputs:] for row in rows])
        assert header[0] == "=1+1"
        assert np.isfinite(centre).all()
        assert empty[-1] == "#N/A"


def test_excel_holds_given_rows_and_names_as_text(cases, tmp_path):
    case = cases[0]
    with pytest.warns(UserWarning, match="feature names"):
        to_excel(case.model, tmp_path / "book.xlsx", X=case.queries)
    header, *rows = openpyxl.load_workbook(tmp_path / "book.xlsx")["Predict"].rows
    assert {cell.data_type for cell in header} == {"s"}
    assert [header[i].value for i in (0, 1, 3)] == list(case.model.feature_names_in_[[0, 1, 3]])
    np.testing.assert_allclose([[cell.value for cell in row[:4]] for row in rows], case.queries)
    assert "$A6:$D6" in rows[-1][-1].value
    with pytest.raises(ValueError, match=r"\.xlsx"):
        to_excel(case.model, tmp_path / "book.csv")


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-9)])
def test_onnx(cases, dtype, tolerance):
    for case in cases:
        graph = onnx.load_from_string(to_onnx(case.model, dtype=dtype).SerializeToString())
        onnx.checker.check_model(graph, full_check=True)
        with np.errstate(over="ignore", invalid="ignore"):  # The evaluator's sigmoid overflows.
            (found,) = ReferenceEvaluator(graph).run(None, {"X": case.queries.astype(dtype)})
        assert (found.dtype, found.shape) == (dtype, case.expected.shape)
        case.check(found, tolerance)
        assert json.loads(graph.metadata_props[0].value) == list(case.model.feature_names_in_)


@pytest.mark.parametrize("export", EXPORTS)
def test_other_models_are_pointed_to_the_five(export):
    class Doubled(GRNNRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    for model in Ridge(), make_pipeline(GRNNRegressor(1.0)), Doubled(1.0):
        with pytest.raises(ValueError, match=r"LMMLPRegressor.*PSOSVR"):
            export(model.fit([[0], [1], [2]], [0, 1, 4]))
    with pytest.raises(NotFittedError):
        export(GRNNRegressor())


def test_too_large_a_model_is_refused_with_a_remedy(tmp_path):
    def network(*sizes):
        coefs = [np.ones(shape) for shape in pairwise(sizes)]
        return LMMLPRegressor.from_weights(coefs, [np.ones(n) for n in sizes[1:]], "tanh")

    for export in to_python, to_c, to_matlab:
        with pytest.raises(ValueError, match=r"too large.*fewer units"):
            export(network(1000, 1000, 1))
    for sizes in (1000, 1000, 1), (17_000, 1, 1), (1,) * 40:
        with pytest.raises(ValueError, match=r"too large.*fewer units"):
            to_excel(network(*sizes), tmp_path / "book.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("export", [to_python, to_c, to_matlab])
@pytest.mark.parametrize("name", ["", "2fast", "a b", "f\n", "f(){}", "while", "a" * 64, None])
def test_bad_function_names(cases, export, name):
    with pytest.raises(ValueError, match="name"):
        export(cases[0].model, name=name)
