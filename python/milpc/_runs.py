"""Runs a torch module: as it is, in another precision, or to record all that it computes."""

import copy
import hashlib
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from milpc._values import Error


def evaluating_copy(module: nn.Module) -> nn.Module:
    # Pruning and weight_norm keep computed weights, which deepcopy refuses.
    computed = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    try:
        return copy.deepcopy(module, computed).cpu().eval()
    except Exception as error:
        raise Error(f"cannot copy {type(module).__name__} to export it: {error}") from error


def run(module: nn.Module, arguments: Sequence[Tensor]) -> Tensor:
    """All the outputs, flat."""
    with torch.no_grad():
        outputs = tree_leaves(module(*(x.clone() for x in arguments)))
        return torch.cat([y.flatten() for y in outputs if y is not None])


class InPrecision(TorchDispatchMode):
    """Does in the type `other` whatever would be done in `own`, with the same constants."""

    def __init__(self, own: torch.dtype, other: torch.dtype) -> None:
        super().__init__()
        self._own, self._other = own, other

    def _converted(self, value: Any) -> Any:
        if isinstance(value, Tensor) and value.dtype == self._own:
            return value.to(self._other)
        return self._other if value is self._own else value

    def _rounded(self, number: float) -> float:
        """An export holds Python's numbers in the module's type. It may round, but not lose one."""
        rounded = torch.tensor(number, dtype=self._own).item()
        return (
            rounded if abs(rounded - number) <= torch.finfo(self._own).eps * abs(number) else number
        )

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map(self._converted, (args, kwargs or {}))
        if torch.Tag.pointwise in func.tags and self._other == torch.float64:
            args = [self._rounded(a) if type(a) is float else a for a in args]
        return tree_map(self._converted, func(*args, **kwargs))


class _Recording(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.digest = hashlib.sha256()
        # Holding a tensor keeps its id from being used again.
        self._known: dict[int, tuple[int, Tensor]] = {}

    def _name(self, value: Any, is_result: bool) -> Any:
        if not isinstance(value, Tensor):
            return value
        if id(value) not in self._known:
            self._known[id(value)] = len(self._known), value
            if not is_result:
                dense = value.detach().cpu().to_dense().flatten().contiguous()
                self.digest.update(dense.view(torch.uint8).numpy().tobytes())
        return self._known[id(value)][0], value.dtype, value.shape

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        operands = tree_map(lambda value: self._name(value, False), (args, kwargs))
        result = func(*args, **(kwargs or {}))
        results = tree_map(lambda value: self._name(value, True), result)
        self.digest.update(repr((func, operands, results)).encode())
        return result


def fingerprint(module: nn.Module, arguments: Sequence[Tensor]) -> bytes:
    """A hash of every operation of one run, with its settings and its constants.

    Attributes, hooks, closures and globals can act only through these. A module that branches on
    its input's values has no export to go stale.
    """
    recording = _Recording()
    with recording:
        run(module, arguments)
    return recording.digest.digest()
