"""All that is known of older saved formats. Importing this package registers the migrations.

Each room has a file of functions marked with `annest._estimator.migration`. A file names each of
its classes by module, so one that has moved or gone also needs an `alias` under its old name.
"""

from annest._migrations import effort, forecasting, regressors  # noqa: F401
