"""Tables, plots and progress bars. The optional libraries are imported only when they are used."""

from annest._display.extras import import_extra
from annest._display.plots import axes_for, literal
from annest._display.progress import progress, run_tasks
from annest._display.tables import Report, Table

__all__ = ["Report", "Table", "axes_for", "import_extra", "literal", "progress", "run_tasks"]
