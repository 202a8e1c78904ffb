"""Read a network from the file that MATLAB's ``genFunction`` writes.

`syntax` cuts the text into functions and statements. `trace` follows the main function from its
input to its output, and `helpers` checks that the functions it calls do what their names say.
`network` folds the steps into a regressor. Whatever is not recognised is refused, never skipped.
"""

from annest.export._from_matlab.network import from_matlab

__all__ = ["from_matlab"]
