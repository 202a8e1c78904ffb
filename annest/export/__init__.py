"""Take a fitted regressor out of Python, or bring a network in from MATLAB."""

from annest.export._c import to_c
from annest.export._excel import to_excel
from annest.export._from_matlab import from_matlab
from annest.export._matlab import to_matlab
from annest.export._onnx import to_onnx
from annest.export._python import to_python

__all__ = ["from_matlab", "to_c", "to_excel", "to_matlab", "to_onnx", "to_python"]
