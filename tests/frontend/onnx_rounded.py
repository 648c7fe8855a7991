"""Graphs of one floating-point type, and all the values that they may give at a point."""

import contextlib
import json
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx_machine import EXACT, RUNTIMES
from onnx_models import Builder, flat, run, save
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

HALF, SINGLE, DOUBLE = np.float16, np.float32, np.float64
LEVELS = onnxruntime.GraphOptimizationLevel


def code(kind):
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))


class TypedBuilder(Builder):
    """Its input is "x", and its floating-point constants take the type `kind`."""

    def __init__(self, kind, shape, opset=18):
        super().__init__(opset)
        self.kind = kind
        self.input(shape, kind=code(kind))

    def constant(self, value):
        array = np.asarray(value)
        array = array.astype(self.kind) if array.dtype.kind == "f" else array
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def cast(self, x, kind):
        y = self("Cast", x, to=code(kind))
        self.kind = kind
        return y


def runtime(model, level=LEVELS.ORT_DISABLE_ALL):
    """The model in onnxruntime, as a function of a flat point."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    kind = helper.tensor_dtype_to_np_dtype(model.graph.input[0].type.tensor_type.elem_type)
    shape = session.get_inputs()[0].shape
    return lambda x: flat(session.run(None, {"x": np.asarray(x).astype(kind).reshape(shape)}))


def executions(model, points, normalization=None):
    """Pairs of a runtime's name and its outputs, which are None after an overflow."""
    found = []
    for machine in [EXACT, *RUNTIMES]:
        for x in points:
            try:
                found.append((repr(machine), machine.run(model, x, normalization)))
            except OverflowError:
                found.append((repr(machine), None))
    for level in () if normalization else (LEVELS.ORT_DISABLE_ALL, LEVELS.ORT_ENABLE_ALL):
        with contextlib.suppress(NoKernel):
            function = runtime(model, level)
            found += [(level.name, function(x).tolist()) for x in points]
    return found


def box_option(lower, upper):
    ends = zip(flat([lower]).tolist(), flat([upper]).tolist(), strict=True)
    return "--box=" + ",".join(f"{low!r}:{high!r}" for low, high in ends)


def bounds(model, folder, lower, upper, *options):
    """The two lists, or None if the model may overflow."""
    path = save(model, folder)
    done = run("bounds", path, box_option(lower, upper), "--threads", 1, "--json", *options)
    if done.returncode == 1 and "may overflow" in done.stderr:
        return None
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    return answer["lower"], answer["upper"]


def assert_within(ends, y, model, name):
    assert y is not None, f"{name} overflows"
    for j, (low, high, value) in enumerate(zip(*ends, y, strict=True)):
        assert low <= value <= high, (
            f"{name}: Y_{j} = {float(value)!r} leaves [{low!r}, {high!r}]\n"
            + onnx.printer.to_text(model.graph)
        )


def check_bounds(model, folder, lower, upper, *options, normalization=None):
    """Holds both meanings to the box's two corners. False if `bounds` fears an overflow."""
    points = [lower] if np.array_equal(lower, upper) else [lower, upper]
    if normalization:
        options += (f"--mean={normalization[0]!r}", f"--std={normalization[1]!r}")
    found = executions(model, points, normalization)
    real = bounds(model, folder, lower, upper, "--real", *options)
    for name, y in found[: len(points)]:
        assert_within(real, y, model, "--real, " + name)
    ends = bounds(model, folder, lower, upper, *options)
    for name, y in found if ends else ():
        assert_within(ends, y, model, name)
    return ends is not None


def decimal_text(number):
    """Every digit of a double, as VNN-LIB reads its numbers exactly."""
    number = Fraction(number)
    places = number.denominator.bit_length()
    digits = str(abs(number.numerator) * 10**places // number.denominator).zfill(places + 1)
    return "-" * (number < 0) + f"{digits[:-places]}.{digits[-places:]}"


def verify(model, folder, lower, upper, comparison, threshold, *options, outputs=1):
    """The answer on whether Y_0 compares so with the threshold anywhere in the box."""
    lines = [f"(declare-const X_{i} Real)" for i in range(len(lower))]
    lines += [f"(declare-const Y_{j} Real)" for j in range(outputs)]
    for relation, ends in ((">=", lower), ("<=", upper)):
        lines += [f"(assert ({relation} X_{i} {decimal_text(e)}))" for i, e in enumerate(ends)]
    lines.append(f"(assert ({comparison} Y_0 {decimal_text(threshold)}))")
    region = folder / "property.vnnlib"
    region.write_text("\n".join(lines))
    limits = ("--threads", 1, "--timeout", 10)
    done = run("verify", save(model, folder), region, *limits, "--json", *options)
    assert done.stdout, done.stderr
    answer = json.loads(done.stdout)
    assert bool(answer["reason"]) == (answer["verdict"] == "unknown"), answer
    assert "milp" in options or "CBC" not in answer["method"].upper(), answer
    return answer
