import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils import estimator_checks

from annest.effort import EffortEncoder

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def encode(cells, name="x", **params):
    return EffortEncoder(**params).fit_transform(pd.DataFrame({name: cells}))


def role(cells, name="x"):
    return EffortEncoder().fit(pd.DataFrame({name: cells})).column_roles_[name]


@pytest.mark.parametrize(
    "words",
    [
        "vl,l,n,h,vh,xh",
        "VL,L,N,H,VH,XH",
        "Very Low,Low,Nominal,High,Very High,Extra High",
        "very_low,low,medium,high,very-high,extra_high",
        " very low , low,normal , high , very high ,extra\u00a0high",
        "XS,S,M,L,XL,XXL",
    ],
)
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_ratings_are_in_their_true_order(words, dtype):
    assert encode(pd.Series(words.split(","), dtype=dtype)).ravel().tolist() == [0, 1, 2, 3, 4, 5]


def test_an_ordered_category_keeps_its_order():
    cells = pd.Categorical(["senior", "junior", "mid"], ["junior", "mid", "senior"], ordered=True)
    assert encode(cells).ravel().tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("ProjectID", [7, 90, 13, 55], "identifier"),
        ("Unnamed: 0", [0, 1, 2, 3], "identifier"),
        ("ref", range(1001, 1013), "identifier"),
        ("size", range(1001, 1013), "logged number"),
        ("name", ["Ada", "Bob", "Cy", "Di"], "identifier"),
        ("customer id", [7, 7, 90, 90], "category"),
        ("language", [1, 2, 3, 1], "category"),
        ("generation", ["3GL", "4GL", "3GL", "4GL"], "category"),
        ("region", ["N", "N", "N", "S"], "category"),
        ("reuse", ["N", "N", "N", "Y"], "yes or no"),
        ("notes", ["went well on the whole", "late due to the vendor"], "text"),
        ("tags", [["a"], ["a"], ["b"], ["b"]], "category"),
        ("start", pd.to_datetime(["2020-01-31", None, "2021-05-01"]), "date"),
        ("start", ["2020-01-31", "2020-01-31", "1/2/21", "1/2/21"], "date"),
        ("start", ["3 March 2020", "Mar 3, 2020", "03.03.2020"] * 2, "date"),
        ("started", [43861, 44317], "date"),
        ("lines_of_code", [40000, 52000], "logged number"),
        ("screens", [0, 3, 12, 400], "logged number"),
        ("score", [1, 5, 3, 3], "number"),
        ("margin", [-3.5, 20.0], "number"),
        ("site", ["Paris", "paris"], "constant"),
        ("blank", [None, " ", "n/a"], "empty"),
    ],
)
def test_roles(name, cells, expected):
    assert role(cells, name) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["1200", " 950 ", "12.5"],
        ["1,200", "950", "12.5"],
        ["1.200", "950", "12,5"],
        ["1 200", "950", "12,5"],
        ["$1,200.00", "$950", "$12.50"],
        ["1.2E+03", 950, 12.5],
    ],
)
def test_numbers_that_arrive_as_text_are_numbers(cells):
    assert np.allclose(encode(cells).ravel(), np.log([1200, 950, 12.5]))


@pytest.mark.parametrize("cell", ["1,200", "1.200", "12 months", "~40", "#DIV/0!", np.inf])
def test_a_doubtful_number_is_named(cell):
    with pytest.raises(ValueError, match="Column 'x', row 1"):
        encode(["950", cell, "700"])


@pytest.mark.parametrize("cells", [["1,200", "3,400"], ["12 months", "3 weeks"]])
def test_repeated_numbers_in_text_are_categories_only_on_request(cells):
    with pytest.raises(ValueError, match="categorical="):
        encode(cells * 4)
    assert encode(cells * 4, categorical=["X"]).shape == (8, 2)


def test_quantities_in_one_unit_are_numbers_unless_named_as_categories():
    assert np.allclose(encode(["277pts", "40 pts"]).ravel(), np.log([277, 40]))
    encoder = EffortEncoder(categorical=[0]).fit([["12 months"], ["3 months"]])
    assert encoder.get_feature_names_out().tolist() == ["x0=12 months", "x0=3 months"]


@pytest.mark.parametrize("spelling", ["SP {}", "{0}-{0}0", "{}:30"])
def test_sizes_that_cannot_be_read_do_not_vanish(spelling):
    with pytest.raises(ValueError, match="Column 'size', row 0"):
        encode([spelling.format(n) for n in range(20, 40)], "size")


def test_new_rows_are_read_in_the_spelling_of_the_history():
    encoder = EffortEncoder().fit(pd.DataFrame({"size": ["2.560,5", "9.850,5"]}))
    assert np.allclose(encoder.transform(pd.DataFrame({"size": ["12.400"]})), np.log(12_400))


@pytest.mark.parametrize(
    "levels",
    [
        ["1 - Very Low", "2 - Low", "3 - Medium"],
        ["None", "Low (1)", "Medium (2)"],
        ["0: Unheard of", "1: Seen once", "2: Routine"],
    ],
)
def test_levels_as_forms_spell_them_keep_their_order(levels):
    encoder = EffortEncoder().fit(pd.DataFrame({"risk": levels[::-1]}))
    ranks = [encoder.transform(pd.DataFrame({"risk": [level]})).item() for level in levels]
    assert ranks == [0, 1, 2]


@pytest.mark.parametrize("name", ["rely", "pressure"])
def test_a_misspelt_rating_is_named(name):
    table = pd.DataFrame({name: ["low", "high", "hgih", "low"]}, index=list("abcd"))
    with pytest.raises(ValueError, match=f"'{name}', row c: 'hgih'.*mean 'high'"):
        EffortEncoder().fit(table)


def test_spellings_of_a_category_are_one_and_symbols_tell_apart():
    encoded = encode(["Café", "CAFE ", "C", "c", "C++", "c++", "C#", "c#"])
    assert encoded.shape == (8, 4)
    assert np.array_equal(encoded[::2], encoded[1::2])


def test_only_the_commonest_categories_get_a_column():
    encoded = encode([f"c{i}" for i in range(200)] * 2 + ["c199"])
    assert encoded.shape[1] == 50
    assert encoded[-1].sum() == 1


def test_new_and_empty_cells():
    past = {"rely": ["l", "n", "h", "h", "h"], "os": list("aaaab"), "fp": [10, 20, 40, 30, None]}
    encoder = EffortEncoder().fit(pd.DataFrame(past))
    quiet = pd.DataFrame({"rely": ["xh"], "os": ["b"], "fp": [None]})
    assert np.allclose(encoder.transform(quiet), [[5, 0, 1, np.log(25)]])
    with pytest.warns(UserWarning, match="'os', row 0: 'c' is a new category"):
        assert np.allclose(encoder.transform(quiet.assign(os="c"))[0, 1:3], [0.8, 0.2])
    with pytest.warns(UserWarning, match="'rely', row 0: an empty cell"):
        assert encoder.transform(quiet.assign(rely=""))[0, 0] == 3


def test_a_new_level_is_typical_but_a_slip_is_refused():
    encoder = EffortEncoder().fit(pd.DataFrame({"risk": ["low", "high", "high"]}))
    with pytest.warns(UserWarning, match="'critical' is a new category"):
        assert encoder.transform(pd.DataFrame({"risk": ["critical"]})) == 3
    with pytest.raises(ValueError, match="row 0: 'hihg'"):
        encoder.transform(pd.DataFrame({"risk": ["hihg"]}))


def test_minus_one_for_an_unknown_size_is_refused():
    with pytest.raises(ValueError, match="row 1: -1 is a negative size"):
        encode([120, -1, 45], "fp")


def test_every_container_gives_the_same_numbers(history):
    X = history[0]
    X.loc[3, ["kloc", "rely"]] = np.nan
    expected = EffortEncoder().fit_transform(X)
    polars = pl.read_csv(io.StringIO(X.to_csv(index=False)))
    categorical = polars.with_columns(pl.col("language", "cplx").cast(pl.Categorical))
    for table in (polars, categorical, X.to_numpy(), X.to_numpy().tolist(), X.convert_dtypes()):
        assert np.allclose(EffortEncoder().fit_transform(table), expected)


def test_columns_are_matched_by_name(history):
    X = history[0]
    encoder = EffortEncoder().fit(X.assign(id=range(60)))
    assert np.array_equal(
        encoder.transform(X.iloc[:, ::-1].rename(columns=str.upper)), encoder.transform(X)
    )
    with pytest.raises(ValueError, match="lacks the column 'cplx'"):
        encoder.transform(X.drop(columns="cplx"))
    with pytest.raises(ValueError, match="'kloc' and 'KLOC' have the same name"):
        encoder.fit(X.assign(KLOC=1))


def test_outputs_are_named():
    table = pd.DataFrame({"fp": [10, 99, 40], "os": ["a", "b", "a"], "id": [1, 2, 3]}, [7, 8, 9])
    encoded = EffortEncoder().set_output(transform="pandas").fit_transform(table)
    assert list(encoded) == ["log(fp)", "os=a", "os=b"]
    assert list(encoded.index) == [7, 8, 9]


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_scikit_learns_checks_of_names(check):
    check("EffortEncoder", EffortEncoder())


def test_scikit_learns_checks():
    estimator_checks.check_estimator(EffortEncoder(), on_skip=None)
