"""Caches that are freed with the object that they describe."""

from collections import OrderedDict
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class _Caches(dict[object, OrderedDict]):
    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()  # A copy or a pickle of the owner starts empty.


def cached_on_owner(size: int) -> Callable[[F], F]:
    """Like `lru_cache`, but store the results on the first argument, so that the cache does not keep it alive."""

    def decorate(function: F) -> F:
        @wraps(function)
        def cached(owner: object, *key: Any) -> Any:
            if "_caches" not in vars(owner):
                vars(owner)["_caches"] = _Caches()
            results = vars(owner)["_caches"].setdefault(function, OrderedDict())
            if key not in results:
                results[key] = function(owner, *key)
                if len(results) > size:
                    results.popitem(last=False)
            results.move_to_end(key)
            return results[key]

        return cast(F, cached)

    return decorate
