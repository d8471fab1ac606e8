"""Pickles functions, which takes longer than a short call does, once for as long as they stay
the same."""
import dis
import sys
from operator import is_
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Iterator, Optional

import cloudpickle

from vagus._messages import PLAIN_TYPES

_MOST_KEPT = 256
_LARGEST_KEPT = 1 << 20
_MOST_INGREDIENTS = 256


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname.endswith("_GLOBAL"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _goes_by_name(value: object) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    module = sys.modules.get(name or "")
    if module is None or name == "__main__" or cloudpickle.list_registry_pickle_by_value():
        return False
    return module is value or getattr(module, getattr(value, "__qualname__", ""), None) is value


class FunctionPickler:
    def __init__(self) -> None:
        self._names: dict[CodeType, frozenset[str]] = {}
        self._kept: dict[object, tuple[list[object], int, bytes]] = {}

    def dumps(self, function: object) -> bytes:
        ingredients = self._list_ingredients(function)
        if ingredients is None:
            return bytes(cloudpickle.dumps(function))

        # A pickle also names those submodules of its modules that were imported at the time.
        before, modules, pickled = self._kept.get(ingredients[0], ([], 0, b""))
        if (modules == len(sys.modules) and len(before) == len(ingredients)
                and all(map(is_, before, ingredients))):
            return pickled
        pickled = cloudpickle.dumps(function)
        if len(self._kept) >= _MOST_KEPT:
            self._kept.clear()
            self._names.clear()
        if len(pickled) <= _LARGEST_KEPT:
            self._kept[ingredients[0]] = ingredients, len(sys.modules), pickled
        return pickled

    def _list_ingredients(self, function: object) -> Optional[list[object]]:
        """All that its pickle is made of, or None if any of that could change in place."""
        ingredients: list[object] = []
        pending = [function]
        while pending and len(ingredients) < _MOST_INGREDIENTS:
            value = pending.pop()
            if type(value) in PLAIN_TYPES or (
                    isinstance(value, (FunctionType, BuiltinFunctionType, ModuleType, type))
                    and _goes_by_name(value)):
                ingredients.append(value)
            elif type(value) is tuple:
                ingredients.append(value)
                pending += value
            elif type(value) is FunctionType and not (value.__dict__ or value.__kwdefaults__):
                ingredients.append(value.__code__)
                try:
                    pending += self._list_references(value)
                except ValueError:  # a variable of its closure is not set yet
                    return None
            else:
                return None
        return None if pending or type(ingredients[0]) is tuple else ingredients

    def _list_references(self, function: FunctionType) -> list[object]:
        names = self._names.get(function.__code__)
        if names is None:
            names = self._names[function.__code__] = frozenset(_global_names(function.__code__))
        references: list[object] = [function.__defaults__]
        for name in names:
            if name in function.__globals__:
                references += name, function.__globals__[name]
        for cell in function.__closure__ or ():
            references.append(cell.cell_contents)
        return references
