"""The library's functions for the layers, and the structs of src/python/layers/interface.hpp."""

import ctypes
import struct
from ctypes import POINTER, Structure, c_bool, c_char_p, c_float, c_int, c_size_t, c_void_p
from importlib import resources
from typing import Any

import torch

# The values of the library's enums.
CPU, CUDA = 0, 1
FP32, TF32, FP16, BF16 = range(4)  # of a dtype, and of an element
CONV, MAX_POOL, AVG_POOL, GLOBAL_AVG_POOL, GLOBAL_MAX_POOL = 0, 3, 4, 8, 9
SUBMANIFOLD, COVER, TARGET, INVERSE, GENERATE = 0, 1, 3, 4, 5
OUT_TAPS_IN, TAPS_IN_OUT = 0, 1

MOST_ROWS = 250_000_000


def fields(**kinds: Any) -> list[tuple[str, Any]]:
    return list(kinds.items())


class Torch(Structure):
    _fields_ = fields(
        empty_strided=c_void_p,
        data_of=c_void_p,
        release=c_void_p,
        byte_dtype=c_int,
        cpu_type=c_int,
        cuda_type=c_int,
    )


# Those that are made for each cloud are packed as bytes, which is ten times as quick.
AXES = struct.Struct("3i")
ROWS = struct.Struct("PiiQ")  # coords, count, device, id
GEOMETRY = struct.Struct("i?12i")  # support, is_transposed, kernel, stride, padding, dilation
# features, output, sums, statistics, grad_output, grad_features, grad_weights, grad_bias, grad_norm
GRADIENTS = struct.Struct("9P")
ROOM = struct.Struct("=iQ")  # capacity, output
# A Link is a GEOMETRY and two ROWS. WantedRows is a GEOMETRY, AXES and ROOM.


class Parameter(Structure):
    _fields_ = fields(values=c_void_p, element=c_int)


class BatchNorm(Structure):
    _fields_ = fields(mean=Parameter, variance=Parameter, gain=Parameter, offset=Parameter, epsilon=c_float)


class Parameters(Structure):
    _fields_ = fields(weights=Parameter, order=c_int, bias=Parameter, norm=BatchNorm)


class Operator(Structure):
    _fields_ = fields(
        op=c_int,
        dtype=c_int,
        channels_in=c_int,
        channels_out=c_int,
        groups=c_int,
        launches=c_int,
        relu=c_bool,
        has_backward=c_bool,
        parameters=Parameters,
        batches=c_void_p,
        momentum=c_float,
        kept=c_void_p,
    )


class Step(Structure):
    _fields_ = fields(op=POINTER(Operator), link=c_int, source=c_int, residual=c_int, last_reader=c_int)


_library = ctypes.CDLL(str(resources.files("latticebench") / "libharness.so"))


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((f"latticebench_{name}", _library))


_failure = _function("failure", c_char_p, POINTER(c_int))
use_tuning = _function("use_tuning", c_char_p, c_char_p, POINTER(c_char_p), c_size_t)
open_cloud = _function("open_cloud", c_void_p, POINTER(Torch), c_int, c_int, c_void_p, c_int)
branch_cloud = _function("branch_cloud", c_void_p, c_void_p)
close_cloud = _function("close_cloud", None, c_void_p)
open_kept_weights = _function("open_kept_weights", c_void_p)
close_kept_weights = _function("close_kept_weights", None, c_void_p)
count_distinct = _function("count_distinct", c_char_p, c_void_p, c_char_p, POINTER(c_int))
start_search = _function("start_search", c_char_p, c_void_p, c_char_p, c_size_t, c_char_p, POINTER(c_void_p))
read_search = _function("read_search", c_char_p, c_void_p, c_void_p, POINTER(c_int))
close_search = _function("close_search", None, c_void_p)
run_steps = _function("run_steps", c_char_p, c_void_p, c_void_p, c_size_t, c_char_p, c_char_p, c_int, c_bool)
forward = _function("forward", c_char_p, c_void_p, c_char_p, POINTER(Operator), *[c_void_p] * 4, c_bool)
backward = _function("backward", c_char_p, c_void_p, c_char_p, POINTER(Operator), c_char_p, c_bool)


def failure() -> Exception:
    """Why this thread's last call gave None."""
    kind = c_int()
    message = _failure(kind).decode(errors="replace")
    return (ValueError, torch.cuda.OutOfMemoryError, RuntimeError)[kind.value](message)


def _find_torch() -> Torch:
    shim = ctypes.CDLL(torch._C.__file__)
    functions = (
        shim.aoti_torch_empty_strided,
        shim.aoti_torch_get_data_ptr,
        shim.aoti_torch_delete_tensor_object,
    )
    return Torch(
        *(ctypes.cast(function, c_void_p) for function in functions),
        shim.aoti_torch_dtype_uint8(),
        shim.aoti_torch_device_type_cpu(),
        shim.aoti_torch_device_type_cuda(),
    )


TORCH = _find_torch()
