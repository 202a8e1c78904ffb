"""A model as a workbook, in which one formula turns a row of inputs into a prediction.

The formula is the layers nested in one another, over named ranges of constants. It needs no
helper cells, so it can be filled down. SUMPRODUCT makes a spreadsheet work on whole arrays without
being asked, as long as they pass through no IF or TRANSPOSE. So signals with a number per input
stay rows, like the input cells, and signals with a number per unit are columns.
"""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from annest._display import import_extra
from annest._solvers.feedforward import Compress, Dense, Gaussian, Layer, Scale, width
from annest._types import Floats
from annest.export._description import Description, describe, too_large

# Excel's limits. It nests 64 functions, and each layer takes two.
_MAX_COLUMNS, _MAX_ROWS, _MAX_LAYERS = 16_384, 1_048_576, 30
# The logistic function is written through TANH, since an EXP that overflows is an error.
_ACTIVATIONS = {
    "logistic": "(0.5+0.5*TANH(({z})/2))",
    "tanh": "TANH({z})",
    "relu": "(({z}>0)*({z}))",
    "sine": "SIN({z})",
    "threshold": "(({z}>0)*1)",
    "softmax": "EXP({z}-MAX({z}))",  # The output divides by the sum.
}
# What XML cannot hold.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_excel(model: Any, path: str | PathLike[str], *, X: ArrayLike | None = None) -> None:
    """Write a fitted regressor as a workbook whose formulas compute its predictions.

    On the sheet "Predict", row 1 holds the names. Each row below has a cell for each input and
    then a formula for each output, which can be filled down. The sheet "Model" holds the
    constants. There are no macros.

    Parameters
    ----------
    model : LMMLPRegressor, GRNNRegressor, RBFNetworkRegressor, ELMRegressor or PSOSVR
        The fitted model.
    path : str or path
        The ``.xlsx`` file to write.
    X : array-like of shape (n_samples, n_features), default=None
        Rows to fill in. By default there is one, at the centre of the training data.
    """
    if isinstance(path, str | PathLike) and Path(path).suffix.lower() not in ("", ".xlsx"):
        raise ValueError(f"path must end in .xlsx, or a spreadsheet will not open it; got {path}.")
    described = describe(model, "a workbook")
    n_inputs = len(described.inputs)
    hidden = [width(layer) for layer in described.layers[:-2]]
    if max([n_inputs + described.n_outputs, *hidden]) > _MAX_COLUMNS:
        raise too_large(model, f"needs more than a sheet's {_MAX_COLUMNS:,} columns")
    if len(described.layers) > _MAX_LAYERS:
        raise too_large(model, f"has more than the {_MAX_LAYERS} layers that a formula can nest")
    rows = model.x_mean_[None] if X is None else model._queries(X)
    if len(rows) >= _MAX_ROWS:
        raise ValueError(f"X has {len(rows):,} rows, but a sheet holds {_MAX_ROWS - 1:,}.")

    openpyxl = import_extra("openpyxl", "to_excel")
    book = openpyxl.Workbook()
    book.active.title = "Predict"
    _write_predictions(openpyxl, book.active, described, rows)
    _write_constants(openpyxl, book.create_sheet("Model"), described)
    book.save(path)


def _write_predictions(openpyxl: Any, sheet: Any, model: Description, rows: Floats) -> None:
    styles, letter = openpyxl.styles, openpyxl.utils.get_column_letter
    n_inputs, n_outputs = len(model.inputs), model.n_outputs
    outputs = (
        ["prediction"] if n_outputs == 1 else [f"prediction {i + 1}" for i in range(n_outputs)]
    )
    for column, name in enumerate([*model.inputs, *outputs], 1):
        cell = sheet.cell(1, column, _UNWRITABLE.sub(lambda found: ascii(found[0])[1:-1], name))
        # A name such as "=1+1" is text now, and stays text when its cell is edited.
        cell.data_type, cell.quotePrefix = "s", True
        cell.font = styles.Font(bold=True)
        cell.alignment = styles.Alignment(horizontal="right")
        cell.fill = styles.PatternFill(
            "solid", fgColor="FFF2CC" if column <= n_inputs else "DDEBF7"
        )
        sheet.column_dimensions[letter(column)].width = min(max(len(name) + 3, 13), 40)
    sheet.freeze_panes = "A2"

    formulas = _formulas(model.layers, "{cells}")
    for number, row in enumerate(rows.tolist(), 2):
        cells = f"$A{number}:${letter(n_inputs)}{number}"
        # An empty cell would count as zero, and give a wrong prediction.
        guarded = (f"=IF(COUNT({{cells}})={n_inputs},{formula},NA())" for formula in formulas)
        sheet.append([*row, *(formula.format(cells=cells) for formula in guarded)])


def _write_constants(openpyxl: Any, sheet: Any, model: Description) -> None:
    """Write each array under its name, and make that the name of its range."""
    sheet.append([f"A fitted {model.kind}, exported by annest. Each block is a named range."])
    top = 4
    for name, block in _blocks(model).items():
        for row in [[], [name], *block.tolist()]:
            sheet.append(row)
        sheet.cell(top - 1, 1).font = openpyxl.styles.Font(bold=True)
        corner = f"${openpyxl.utils.get_column_letter(block.shape[1])}${top + len(block) - 1}"
        sheet.parent.defined_names[name] = openpyxl.workbook.defined_name.DefinedName(
            name, attr_text=f"{sheet.title}!$A${top}:{corner}"
        )
        top += len(block) + 2


def _blocks(model: Description) -> dict[str, Floats]:
    """Return the constants as matrices that lie the way the formula reads them."""
    last = len(model.layers)
    blocks: dict[str, Floats] = {"ones": np.ones((len(model.inputs), 1))}
    for name, values in model.constants.items():
        kind, number, *source = name.split("_")
        if int(number) < last:
            blocks[name] = values[:, None] if kind == "bias" else np.atleast_2d(values)
            continue
        # Each output has a formula of its own, and so its own part of the last layer.
        upright = source and not _is_row(model.layers, int(source[0]))
        for output, own in enumerate(values, 1):
            blocks[f"{name}_y{output}"] = own[:, None] if upright else np.atleast_2d(own)
    return blocks


def _is_row(layers: list[Layer], signal: int) -> bool:
    return signal == 0 or isinstance(layers[signal - 1], Scale | Compress)


def _formulas(layers: list[Layer], inputs: str) -> list[str]:
    """Return the formula of each output."""
    *hidden, output = layers
    signals = [inputs]
    for k, layer in enumerate(hidden, 1):
        x = signals[-1]
        match layer:
            case Scale():
                x = f"(({x}-offset_{k})*factor_{k})"
            case Compress():
                x = f"(compressed_{k}*ASINH({x})+(1-compressed_{k})*{x})"
            case Gaussian():
                x = f"EXP(-0.5*MMULT((centers_{k}-{x})^2,ones))"
            case Dense(_, _, activation):
                matrix = f"weights_{k}_{k - 1}"
                sums = (
                    f"MMULT({matrix}*{x},ones)"
                    if _is_row(layers, k - 1)
                    else f"MMULT({matrix},{x})"
                )
                x = _ACTIVATIONS[activation].format(z=f"{sums}+bias_{k}")
        signals.append(x)

    assert isinstance(output, Dense)
    k = len(layers)
    shares = isinstance(hidden[-1], Dense) and hidden[-1].activation == "softmax"
    divisor = f"/SUMPRODUCT({signals[-1]})" if shares else ""
    return [
        f"bias_{k}_y{y}"
        + "".join(
            f"+SUMPRODUCT(weights_{k}_{s}_y{y}*{signals[s]}){divisor}" for s in output.weights
        )
        for y in range(1, width(output) + 1)
    ]
