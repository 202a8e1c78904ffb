"""Multilayer perceptrons and their training by Levenberg-Marquardt.

Arrays here have a *column* per data row, so that numpy's inner loops run along the long axis.
"""
