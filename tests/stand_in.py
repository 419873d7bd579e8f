"""A stand-in for Apple's GPU, for a computer that has none. It computes on the CPU, and is as strict as MPS.

It refuses float64, mixing with CPU tensors or generators, and ``.numpy()``. It knows nothing of the
operations that a real device lacks, and it holds only in the thread that enters it.
"""

from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

DEVICE, CPU = torch.device("lazy"), torch.device("cpu")  # a kind of device that every build of torch knows
aten = torch.ops.aten
# As on a real GPU, these take their indices or their source from either side.
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class OnDevice(torch.Tensor):
    @staticmethod
    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise TypeError("the stand-in device has no float64")
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, values.shape, values.stride(), values.storage_offset(), dtype=values.dtype, device=DEVICE
        )
        tensor.on_cpu = values
        return tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})

    def __repr__(self):
        return f"OnDevice({self.on_cpu})"

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        is_parameter = isinstance(self, torch.nn.Parameter)
        return torch.nn.Parameter(copy, self.requires_grad) if is_parameter else copy

    def tolist(self):
        return self.on_cpu.tolist()

    def numpy(self, *, force=False):
        if not force:
            raise TypeError("a tensor on the stand-in device must go to the CPU before it goes to NumPy")
        return self.on_cpu.numpy(force=True)


def _check_unmixed(operation, args, kwargs):
    if operation.overloadpacket in INDEXING:
        if not isinstance(args[0], OnDevice):
            raise RuntimeError("a CPU tensor is indexed with a tensor on the stand-in device")
        args = args[2:]
    for value in tree_leaves((args, kwargs)):
        is_on_cpu = isinstance(value, torch.Tensor) and not isinstance(value, OnDevice) and value.ndim
        if is_on_cpu or isinstance(value, torch.Generator):
            raise RuntimeError(f"{operation} mixes the stand-in device with the CPU")


def _run(operation, args, kwargs):
    if operation.overloadpacket not in (aten.copy_, aten._to_copy):
        _check_unmixed(operation, args, kwargs)
    plain_args, plain_kwargs = tree_map_only(OnDevice, lambda tensor: tensor.on_cpu, (args, kwargs))
    target = kwargs.get("device") or DEVICE
    result = operation(*plain_args, **plain_kwargs | ({"device": CPU} if "device" in kwargs else {}))
    if target.type != DEVICE.type or (operation is aten.copy_.default and not isinstance(args[0], OnDevice)):
        return result
    if operation.is_view:  # a view is an inference tensor only if its base is one
        with torch.inference_mode(args[0].is_inference()):
            wrapped = tree_map_only(torch.Tensor, OnDevice, result)
    else:
        wrapped = tree_map_only(torch.Tensor, OnDevice, result)
    return return_and_correct_aliasing(operation, args, kwargs, wrapped) if result is not None else None


class _Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation.overloadpacket is aten.to:  # inference mode leaves it whole
            with self:
                return operation.decompose(*args, **kwargs)
        if OnDevice not in types and (kwargs.get("device") or CPU).type != DEVICE.type:
            return operation(*args, **kwargs)
        self.counts[operation.overloadpacket.__name__] += 1
        return _run(operation, args, kwargs)


class _Calls(TorchFunctionMode):
    """Sends "mps" to the stand-in, and catches the calls that make tensors below the dispatcher."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        args, kwargs = tree_map(_renamed, (args, kwargs or {}))
        if function is torch.Tensor.new_tensor:
            function, kwargs = torch.tensor, {"dtype": args[0].dtype, "device": args[0].device} | kwargs
            args = args[1:]
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__) and isinstance(args[0], OnDevice):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            listed = list | range | np.ndarray
            index = tuple(torch.tensor(part) if isinstance(part, listed) else part for part in index)
            values = [
                torch.as_tensor(value, dtype=args[0].dtype) if np.isscalar(value) else value
                for value in args[2:]
            ]
            args = (args[0], index, *values)
        return function(*args, **kwargs)


def _renamed(value):
    return (
        DEVICE if isinstance(value, str | torch.device) and str(value) in ("mps", "mps:0", "lazy") else value
    )


@contextmanager
def stand_in_mps():
    """Inside the block this computer has the device "mps". Yields a count of each operation run on it."""
    with ExitStack() as stack:
        for name, replacement in {
            "tabiya.devices.available_devices": lambda: ["mps", "cpu"],
            "torch.mps.get_rng_state": lambda device: None,
            "torch.mps.set_rng_state": lambda state, device: None,
            "torch.optim.adam._device_dtype_check_for_fused": lambda weights: None,
            # As on a real GPU, a parameter that is moved stays the same object.
            "torch.__future__._swap_module_params_on_conversion": True,
        }.items():
            stack.enter_context(mock.patch(name, replacement))
        stack.enter_context(_Calls())
        yield stack.enter_context(_Operations()).counts
