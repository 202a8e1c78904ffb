"""What every model shares: a fit that is all or nothing, and a format number when it is saved."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from sklearn.base import BaseEstimator

#: The format of what this release saves. Format 1, that of annest 0.1.0, bears no number.
FORMAT = 2

type State = dict[str, Any]
type Migration = Callable[[Any], None]

_MIGRATIONS: dict[tuple[type, int], Migration] = {}


def migration(cls: type, *, from_format: int) -> Callable[[Migration], Migration]:
    """Register a function that brings a loaded ``cls`` from one format to the next, in place."""

    def register(function: Migration) -> Migration:
        _MIGRATIONS[cls, from_format] = function
        return function

    return register


class Saved:
    """An object that users save. Its state is numbered when saved, and migrated when loaded."""

    def __getstate__(self) -> State:
        return vars(self) | {"_format": FORMAT}

    def __setstate__(self, state: State) -> None:
        found = state.get("_format", 1)
        if found > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {found}, by a newer annest than "
                f"this one, which reads formats up to {FORMAT}. Upgrade annest to load it."
            )
        vars(self).update(state)
        vars(self).pop("_format", None)
        for old in range(found, FORMAT):
            for cls in reversed(type(self).__mro__):  # Those of base classes come first.
                if migrate := _MIGRATIONS.get((cls, old)):
                    migrate(self)


class Estimator(Saved, BaseEstimator):
    """The base class of annest's estimators. Those of their methods that learn are `atomic`."""


def atomic[M, **P, R](method: Callable[Concatenate[M, P], R]) -> Callable[Concatenate[M, P], R]:
    """Make a method leave its object as it was, if it raises an error or is interrupted.

    Only the attributes are put back, and not what they hold. So the method must assign new arrays,
    lists and parts, and never change the old ones in place.
    """

    @wraps(method)
    def all_or_nothing(self: M, /, *args: P.args, **kwargs: P.kwargs) -> R:
        before = vars(self)
        try:
            self.__dict__ = before.copy()
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return all_or_nothing
