"""The lists and dicts inside a property. They refuse a change in place, which no client would see.

Their copies, and the results of ``+``, ``+=``, ``|`` and ``|=``, are ordinary lists and dicts.
"""

from typing import Any, NoReturn

from ...errors import InputError


def _refuse(*_arguments: object, **_options: object) -> NoReturn:
    raise InputError(
        "a property's list or dict cannot be changed in place, since clients would not be told;"
        ' assign a new one, as in props["bag"] += ["sword"] or props["stats"] |= {"luck": 3}'
    )


class FrozenList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = append = clear = extend = insert = _refuse
    pop = remove = reverse = sort = __imul__ = _refuse

    def __iadd__(self, more: Any) -> list[Any]:  # type: ignore[override, misc]
        return [*self, *more]

    def __reduce__(self) -> tuple[type, tuple[list[Any]]]:
        return list, (list(self),)


class FrozenDict(dict[Any, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse

    def __ior__(self, more: Any) -> dict[Any, Any]:  # type: ignore[override, misc]
        return self | dict(more)

    def __reduce__(self) -> tuple[type, tuple[dict[Any, Any]]]:
        return dict, (dict(self),)
