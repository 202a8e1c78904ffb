"""The files here are written in genFunction's forms. Octave runs them, as the oracle."""

import itertools
import re
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from annest.export import from_matlab

HELPERS = {
    "tansig_apply": "function a = tansig_apply(n,~)\n  a = 2 ./ (1 + exp(-2*n)) - 1;\nend",
    "logsig_apply": "function a = logsig_apply(n,~)\n  a = 1 ./ (1 + exp(-n));\nend",
    "removeconstantrows_apply": "function y = NAME(x,SETTINGS)\n  y = x(settings.keep,:);\nend",
    "_apply": """function y = NAME(x,SETTINGS)
  y = bsxfun(@minus,x,settings.xoffset);
  y = bsxfun(@times,y,settings.gain);
  y = bsxfun(@plus,y,settings.LEVEL);
end""",
    "_reverse": """function x = NAME(y,SETTINGS)
  x = bsxfun(@minus,y,settings.LEVEL);
  x = bsxfun(@rdivide,x,settings.gain);
  x = bsxfun(@plus,x,settings.xoffset);
end""",
}
CELLS = """isCellX = iscell(X);
if ~isCellX, X = {X}; end;
TS = size(X,2); % timesteps
if ~isempty(X)
  Q = size(X{1},AXIS); % samples/series
else
  Q = 0;
end
Y = cell(1,TS);
for ts=1:TS
PASS
end
% Final Delay States
Xf = cell(1,0);
Af = cell(2,0);
if ~isCellX
  Y = cell2mat(Y);
end"""
X = np.random.default_rng(0).uniform(-2, 3, (6, 4))


def network(
    name="net",
    hidden=("tansig",),
    *,
    output="",
    scaling="mapminmax",
    keep=None,
    cells=False,
    old=False,
    by_rows=False,
    n_outputs=1,
    units=3,
):
    """Return the text of a random network of four inputs, and its predictions for X."""
    rng, constants, steps, helpers = np.random.default_rng(1), [], [], {}

    def assign(variable, values):
        rows = ";".join(" ".join(map(repr, row)) for row in np.atleast_2d(values).tolist())
        constants.append(f"{variable} = {rows if np.size(values) == 1 else f'[{rows}]'};")

    def process(function, variable, step, **settings):
        for key, values in settings.items():
            assign(f"{step}{'_' if old else '.'}{key}", values)
        helper = HELPERS.get(function) or HELPERS[function[function.index("_") :]]
        helper = helper.replace("NAME", function).replace("LEVEL", list(settings)[-1])
        formal = ",".join(f"settings_{key}" for key in sorted(settings)) if old else "settings"
        helper = helper.replace("settings.", "settings_" if old else "settings.")
        helpers[function] = helper.replace("SETTINGS", formal)
        return f"{function}({variable},{formal.replace('settings', step)})"

    def scaling_of(size):
        level = {"ymin": -1} if scaling == "mapminmax" else {"ymean": 0.5}
        return {
            "xoffset": rng.normal(size=(size, 1)),
            "gain": rng.uniform(0.2, 2, (size, 1)),
            **level,
        }

    source, result = ("X{1,ts}", "Y{1,ts}") if cells else ("x1", "y1")
    signal, variable = X.T, source
    if keep:
        steps.append(
            f"temp = {process('removeconstantrows_apply', source, 'x1_step1', keep=keep)};"
        )
        signal, variable = signal[np.array(keep) - 1], "temp"
    if scaling:
        settings, step = scaling_of(len(signal)), f"x1_step{2 if keep else 1}"
        steps.append(f"xp1 = {process(f'{scaling}_apply', variable, step, **settings)};")
        offset, gain, level = settings.values()
        signal, variable = (signal - offset) * gain + level, "xp1"
    sizes = [units] * len(hidden) + [n_outputs]
    for k, (size, activation) in enumerate(zip(sizes, [*hidden, output], strict=True), 1):
        matrix = "IW1_1" if k == 1 else f"LW{k}_{k - 1}"
        bias, weights = rng.normal(size=(size, 1)), rng.normal(size=(size, len(signal)))
        assign(f"b{k}", bias)
        assign(matrix, weights)
        sums, signal = f"repmat(b{k},1,Q) + {matrix}*{variable}", bias + weights @ signal
        if activation:
            sums, signal = (
                f"{activation}_apply({sums})",
                {"tansig": np.tanh}.get(activation, expit)(signal),
            )
            helpers[activation] = HELPERS.get(f"{activation}_apply", "")
        variable = f"a{k}"
        steps += [f"% Layer {k}", f"{variable} = {sums};"]
    if scaling:
        settings = scaling_of(n_outputs)
        variable = process(f"{scaling}_reverse", variable, "y1_step1", **settings)
        offset, gain, level = settings.values()
        signal = (signal - level) / gain + offset
    steps.append(f"{result} = {variable};")
    if by_rows:
        steps = [f"{source} = {source}';", *steps, f"{result} = {result}';"]

    body = CELLS if cells else "Q = size(x1,AXIS); % samples\nPASS"
    body = body.replace("AXIS", "1" if by_rows else "2").replace("PASS", "\n".join(steps))
    top = f"function [Y,Xf,Af] = {name}(X,~,~)" if cells else f"function [y1] = {name}(x1)"
    size = (
        f"%   {'Each X{1,ts}' if cells else 'x'} = {'Qx4' if by_rows else '4xQ'} matrix, input #1"
    )
    return "\n".join([top, size, *constants, body, "end", *helpers.values(), ""]), signal.T


FORMS = [
    {"cells": cells, "old": old, "by_rows": by_rows, "keep": keep}
    for cells, old, by_rows in itertools.product([False, True], repeat=3)
    for keep in (None, [1, 3])
] + [
    {"hidden": ("logsig",), "scaling": "mapstd", "n_outputs": 2},
    {"hidden": ("tansig", "logsig", "tansig"), "scaling": None},
    {"hidden": ("logsig", "tansig"), "scaling": None, "keep": [2, 3, 4], "cells": True},
    {"hidden": ("", "tansig", ""), "n_outputs": 3},
    {"units": 1, "keep": [4]},
]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "net.m").write_bytes(text.encode(encoding))
        return from_matlab(tmp_path / "net.m", **options)

    return read


def assert_predicts(model, expected):
    assert_allclose(model.predict(X).reshape(expected.shape), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_every_form(read, form):
    text, expected = network(**form)
    assert_predicts(read(text), expected)


@pytest.mark.skipif(not shutil.which("octave"), reason="needs octave")
def test_octave_agrees(tmp_path):
    script = [f"X = [{';'.join(str(row)[1:-1] for row in X.tolist())}];"]
    for i, form in enumerate(FORMS):
        (tmp_path / f"net{i}.m").write_text(network(f"net{i}", **form)[0])
        call = f"net{i}(X)'" if form.get("by_rows") else f"net{i}(X')"
        script.append(f"fprintf('%.17g ', {call}); fprintf('\\n');")
    command = ["octave", "--no-gui", "--norc", "--eval", "\n".join(script)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    for i, line in zip(range(len(FORMS)), done.stdout.splitlines(), strict=True):
        expected = np.array(line.split(), dtype=float).reshape(len(X), -1)
        assert_predicts(from_matlab(tmp_path / f"net{i}.m"), expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "shift_jis", "cp1251"])
def test_layout_and_comments_do_not_matter(read, encoding):
    text, expected = network(cells=True, keep=[1, 2, 4])
    text = re.sub(r"(?<=\d);(?=[-\d])", "; ... ] 'on\n    ", text)
    word = "Слой" if encoding == "cp1251" else "表示"
    text = text.replace("% Layer", f"%{{\nb1 = 0;\n%}}\n% b2 = 0; softmax_apply( {word}")
    assert_predicts(read(text.replace("\n", "\r\n\t"), encoding), expected)


def test_a_line_may_be_megabytes_long(read):
    text, expected = network(units=30_000)
    assert max(map(len, text.splitlines())) > 2e6
    assert_allclose(read(text).predict(X), expected[:, 0], atol=1e-9)


def test_last_inputs_dropped_and_no_comment_to_count_them(read):
    text, expected = network(keep=[1, 2, 3])
    assert_predicts(read(re.sub("%.*", "", text)), expected)
    text, expected = network(keep=[1, 3])
    assert_predicts(read(re.sub("%.*", "", text), n_inputs=4), expected)
    with pytest.raises(ValueError, match="reads input 3"):
        read(text, n_inputs=2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(X,~,~)", "(X,Xi,~)", "delays"),
        ("(X,~,~)", "(x1,x2,xi1,xi2)", "delays"),
        ("b2 =", "IW1_2 = [1;2;3];\nb2 =", "several input blocks"),
        ("b2 =", "IW2_1 = [1 2 3 4];\nb2 =", "skip connection"),
        ("b2 =", "LW1_2 = [1;2;3];\nb2 =", "feedback connection"),
        ("tansig_apply", "poslin_apply", "poslin_apply"),
        ("mapminmax_apply", "processpca_apply", "processpca_apply"),
        ("exp(-2*n)", "exp(-n)", "tansig_apply does not compute"),
        ("@rdivide", "@times", "mapminmax_reverse does not compute"),
        ("Xf =", "Y{1,ts} = exp(Y{1,ts});\nXf =", "no part of a plain network"),
        ("Q = 0;", "b1 = [0;0;0];", "no part of a plain network"),
        ("ymin = -1", "ymin = NaN", "finite"),
        ("ymin = -1", "ymin = [1 - 2]", "not a number"),
        ("(a2,y1_step1)", "(a1,y1_step1)", "not for 3 values"),
    ],
)
def test_other_networks_are_refused_by_name(read, old, new, message):
    text, _ = network(cells=True)
    assert old in text
    with pytest.raises(ValueError, match=message):
        read(text.replace(old, new))


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"output": "softmax"}, "softmax"),
        ({"output": "logsig"}, "output layer is squashed by logsig"),
        ({"hidden": ()}, "linear model"),
    ],
)
def test_only_regressors_with_a_hidden_layer_are_read(read, form, message):
    with pytest.raises(ValueError, match=message):
        read(network(**form)[0])


@pytest.mark.parametrize("cells", [False, True])
def test_a_file_cut_anywhere_is_refused(read, cells):
    text = network(cells=cells, keep=[1, 3], units=2)[0].rstrip()
    line_ends = [found.start() for found in re.finditer("\n", text)]
    for length in {*range(0, len(text), 7), *line_ends, len(text) - 1}:
        with pytest.raises(ValueError, match="Cannot read"):
            read(text[:length])


def test_damage_gives_an_error_or_the_same_network(read):
    """Damage that leaves the digits alone cannot make another network that is valid."""
    rng, outcomes = np.random.default_rng(0), []
    networks = [network(**form) for form in FORMS]
    for _ in range(1000):
        text, expected = networks[rng.integers(len(networks))]
        lines = text.split("\n")
        at, other = rng.integers(len(lines), size=2)
        match rng.integers(4):
            case 0:
                del lines[at]
            case 1:
                lines.insert(other, lines[at])
            case 2:
                lines[at], lines[other] = lines[other], lines[at]
            case 3:
                cut = rng.choice([found.start() for found in re.finditer(r"[^-\d.]|$", lines[at])])
                stray = rng.choice([*"[](){};,=%*'~@ x\n\x00é", "...", ""])
                lines[at] = lines[at][:cut] + stray + lines[at][cut + rng.integers(2) :]
        try:
            model = read("\n".join(lines), n_inputs=4)
        except ValueError as error:
            outcomes.append(str(error)[:11])
        else:
            assert_predicts(model, expected)
            outcomes.append("same")
    assert set(outcomes) == {"same", "Cannot read"}
