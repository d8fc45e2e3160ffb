"""Explicit SIMD for kernels: a value that holds a few dozen floats, and arithmetic on it.

LLVM vectorises long, simple loops by itself. It cannot keep a running best and runner-up in
registers, nor handle loops of a few dozen steps well, and those are what clustering runs.

Lanes support `+ - * /`, `<`, `<=` and `==`, also with a number on the right. Nothing here checks
bounds: use the padded rows of `lane_table`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import models, overload, register_model
from numpy.typing import DTypeLike, NDArray

# What numba compiles for, and keys its cache by: the host, unless the user names other features.
_FEATURES = vars(config)["CPU_FEATURES"]
_HAS_AVX512 = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)
# Two registers, so that four running sums fill both multiply-add pipes and still do not spill.
_BYTES = 128 if _HAS_AVX512 else 64
_INT32 = ir.IntType(32)

intrinsic: Any = extending.intrinsic  # its stubs do not know that callers omit the first argument


def lane_count(dtype: DTypeLike) -> int:
    return _BYTES // np.dtype(dtype).itemsize


def lane_table(rows: int, columns: int, dtype: DTypeLike, fill: float = 0) -> NDArray[Any]:
    """Return a table whose rows are padded to whole lanes, and start on a cache line."""
    count, size = lane_count(dtype), np.dtype(dtype).itemsize
    columns += -columns % count
    buffer = np.zeros(rows * columns + count, dtype)
    start = -buffer.ctypes.data % 64 // size
    if fill:
        buffer.fill(fill)
    return buffer[start : start + rows * columns].reshape(rows, columns)


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype, self.count = dtype, count or lane_count(dtype.name)
        super().__init__(f"{self.count} x {dtype}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: _Lanes) -> Any:
    if isinstance(given, _Lanes):
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    one = builder.insert_element(empty, context.cast(builder, value, given, lanes.dtype), _INT32(0))
    return builder.shuffle_vector(one, empty, ir.VectorType(_INT32, lanes.count)(None))


def _lanewise(result: Any, lanes: _Lanes, given: tuple, emit: Callable[..., Any]) -> Any:
    """The signature and code of an operation whose plain numbers stand for whole lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, given, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    return result(*given), generate


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple = ()) -> Any:
    vector = values[-1].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(result, [value.type for value in values]),
        f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}",
    )
    return builder.call(function, values, fastmath=flags)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    pairs = zip(values[1:3], signature.args[1:3], strict=True)
    index = [context.cast(builder, value, given, types.intp) for value, given in pairs]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


@intrinsic
def width(_: Any, array: Any) -> Any:
    """How many of `array`'s elements fill the lanes."""
    count = _Lanes(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + width]`"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _Lanes(array.dtype)(array, row, column), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`array[row, column : column + width] = lanes`"""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.void(array, row, column, _Lanes(array.dtype)), generate


@intrinsic
def full(_: Any, array: Any, value: Any) -> Any:
    """Lanes of `array`'s type that all hold `value`."""
    lanes = _Lanes(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[1], value, lanes)

    return lanes(array, value), generate


@intrinsic
def positions(_: Any, array: Any) -> Any:
    """Lanes of `array`'s type that hold 0, 1, 2 and so on."""
    lanes = _Lanes(array.dtype)
    numbers = [float(position) for position in range(lanes.count)]
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(numbers)


@intrinsic
def add_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    """`total + a * b`, in one instruction where the processor has it."""
    return _lanewise(
        total, total, (total, a, b), lambda code, t, a, b: _call(code, "fmuladd", t.type, a, b, t)
    )


@intrinsic
def power(_: Any, base: Any, exponent: Any) -> Any:
    """`base ** exponent` for positive bases, as `2 ** (exponent * log2(base))` by two series.

    LLVM would call the C library once for each lane. Results stop at the root of the least normal
    number, so that products of them are not denormal, which is slow.
    """
    info = np.finfo(base.dtype.name)
    terms = 7 if info.bits == 32 else 13

    def emit(code: Any, base: Any, exponent: Any) -> Any:
        real, whole = base.type, ir.VectorType(ir.IntType(info.bits), base.type.count)

        def series(x: Any, coefficients: list[float]) -> Any:
            total = real(coefficients[-1])
            for coefficient in coefficients[-2::-1]:
                total = _call(code, "fmuladd", real, total, x, real(coefficient))
            return total

        # base = fraction * 2**octave, with the fraction between the roots of 1/2 and 2
        bits, shift = code.bitcast(base, whole), whole(info.nmant)
        octave = code.ashr(code.sub(bits, code.bitcast(real(0.5**0.5), whole)), shift)
        fraction = code.bitcast(code.sub(bits, code.shl(octave, shift)), real)
        z = code.fdiv(code.fsub(fraction, real(1.0)), code.fadd(fraction, real(1.0)))
        log = series(code.fmul(z, z), [2 / (2 * n + 1) / math.log(2) for n in range(terms - 2)])
        y = code.fmul(exponent, code.fadd(code.fmul(z, log), code.sitofp(octave, real)))
        y = _call(code, "maxnum", real, y, real(info.minexp / 2))
        octave = _call(code, "rint", real, y)
        taylor = [math.log(2) ** n / math.factorial(n) for n in range(terms)]
        bits = code.bitcast(series(code.fsub(y, octave), taylor), whole)
        return code.bitcast(code.add(bits, code.shl(code.fptosi(octave, whole), shift)), real)

    return _lanewise(base, base, (base, exponent), emit)


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    lanes = a if isinstance(a, _Lanes) else b
    return _lanewise(lanes, lanes, (mask, a, b), lambda code, *values: code.select(*values))


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(a, a, (a, b), lambda c, a, b: c.select(c.fcmp_ordered("<", a, b), a, b))


@intrinsic
def greater(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(a, a, (a, b), lambda c, a, b: c.select(c.fcmp_ordered(">", a, b), a, b))


@intrinsic
def least(_: Any, a: Any) -> Any:
    """The smallest of the lanes, none of which is NaN."""

    def emit(builder: Any, a: Any) -> Any:
        return _call(builder, "vector.reduce.fmin", a.type.element, a, flags=("nnan", "nsz"))

    return _lanewise(a.dtype, a, (a,), emit)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@intrinsic
def as_bits(_: Any, mask: Any) -> Any:
    """An integer whose bit i is set if lane i of a comparison is true."""
    return _lanewise(types.int64, mask, (mask,), _bits)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return bits(bits), lambda _, code, __, values: code.cttz(values[0], cgutils.false_bit)


@intrinsic
def count_true(_: Any, mask: Any) -> Any:
    return _lanewise(types.int64, mask, (mask,), lambda code, mask: code.ctpop(_bits(code, mask)))


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    """The sum of `a * b`, worked out in float64."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        double = ir.DoubleType()
        wide = ir.VectorType(double, a.type.count)
        product = builder.fmul(builder.fpext(a, wide), builder.fpext(b, wide))
        return _call(
            builder, "vector.reduce.fadd", double, double(-0.0), product, flags=("reassoc",)
        )

    return _lanewise(types.float64, a, (a, b), emit)


def _define(symbol: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(_Lanes(types.boolean, a.count) if compares else a, a, (a, b), emit)

    @overload(symbol, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's exact signature
        return (lambda a, b: operation(a, b)) if isinstance(a, _Lanes) else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, lambda code, a, b: code.fcmp_ordered("<", a, b), compares=True)
_define(operator.le, lambda code, a, b: code.fcmp_ordered("<=", a, b), compares=True)
_define(operator.eq, lambda code, a, b: code.fcmp_ordered("==", a, b), compares=True)
