"""milpc.h in ctypes. A test compares every structure, enumeration and function with the header."""

from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)
from pathlib import Path
from typing import Any

MESSAGE_CAPACITY = 8192
MAX_RANK = 8

# Each enumeration's words, in the order of their values.
BOUNDS_LEVELS = ("auto", "ibp", "crown", "alpha", "lp", "milp")
FORMS = ("reduced", "full")
METHODS = ("auto", "milp")
LABELLINGS = ("none", "given", "predicted")
ROLES = ("input", "output", "hidden")
FORMATS = ("text", "json", "dot", "html")
SENSES = ("no-objective", "minimize", "maximize")
CLAIMS = ("unsat", "minimum", "maximum", "radius-inf", "radius-1", "relation")
RELATIONS = ("compare", "monotone", "lipschitz", "fairness")
NORMS = ("inf", "1", "2")
RELAXATIONS = ("exact", "qp-rl", "socp-ms", "sdp-l", "lp-s", "socp-c", "lp-cycle", "socp-q")

Doubles = POINTER(c_double)
Indices = POINTER(c_int32)
Strings = POINTER(c_char_p)
Dims = c_int64 * MAX_RANK


def _fields(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


class Error(Structure):
    _fields_ = _fields(message=c_char * MESSAGE_CAPACITY)


class Shape(Structure):
    _fields_ = _fields(rank=c_int, dims=Dims)


class Vector(Structure):
    _fields_ = _fields(values=Doubles, count=c_size_t, shape=Shape)


class Box(Structure):
    _fields_ = _fields(lower=Doubles, upper=Doubles, count=c_size_t)


class Text(Structure):
    _fields_ = _fields(data=c_char_p, size=c_size_t)


class Progress(Structure):
    _fields_ = _fields(
        phase=c_char_p,
        done=c_size_t,
        total=c_size_t,
        open=c_size_t,
        bound=c_double,
        incumbent=c_double,
        cases=c_size_t,
    )


Listener = CFUNCTYPE(None, c_void_p, POINTER(Progress))


class Options(Structure):
    _fields_ = _fields(
        bounds=c_int,
        relu=c_int,
        maxpool=c_int,
        method=c_int,
        attack=c_bool,
        gap=c_double,
        timeout=c_double,
        threads=c_int,
        prefix=c_char_p,
        progress=Listener,
        listener=c_void_p,
        cancel=POINTER(c_int),
        scaled=c_bool,
        tolerance=c_double,
        proof=c_char_p,
    )


class Network(Structure):
    _fields_ = _fields(
        name=c_char_p,
        path=c_char_p,
        bytes=c_char_p,
        byte_count=c_size_t,
        shapes=Strings,
        shape_count=c_size_t,
        outputs=Strings,
        output_count=c_size_t,
        mean=Vector,
        std=Vector,
    )


class Inputs(Structure):
    _fields_ = _fields(values=POINTER(c_size_t), count=c_size_t)


class Feed(Structure):
    _fields_ = _fields(
        count=c_size_t,
        starts=POINTER(c_uint32),
        sources=POINTER(c_uint32),
        weights=Doubles,
        biases=Doubles,
    )


class Region(Structure):
    _fields_ = _fields(
        vnnlib_path=c_char_p,
        vnnlib_text=c_char_p,
        real=c_bool,
        box=Box,
        center=Vector,
        eps=c_double,
        labelling=c_int,
        label=c_size_t,
        integers=Inputs,
        one_hot=POINTER(Inputs),
        one_hot_count=c_size_t,
        admit_refused=c_bool,
        shared_inputs=c_size_t,
        feed=Feed,
        norm=c_int,
        compares=c_bool,
    )


class Tensor(Structure):
    _fields_ = _fields(
        name=c_char_p, type=c_char_p, role=c_int, shape=Shape, first=c_size_t, size=c_size_t
    )


class Signature(Structure):
    _fields_ = _fields(
        input_count=c_size_t,
        output_count=c_size_t,
        hidden_count=c_size_t,
        tensors=POINTER(Tensor),
        tensor_count=c_size_t,
        declared=c_bool,
        label=c_int64,
    )


class Enclosure(Structure):
    _fields_ = _fields(lower=Vector, upper=Vector, unstable=c_size_t, empty=c_bool)


class Objective(Structure):
    _fields_ = _fields(sense=c_int, expression=c_char_p)


class Layer(Structure):
    _fields_ = _fields(
        name=c_char_p,
        origin=c_char_p,
        is_maximum=c_bool,
        total=c_size_t,
        settled=c_size_t,
        binaries=c_size_t,
    )


class Selector(Structure):
    _fields_ = _fields(column=c_size_t, layer=c_size_t, rank=c_int, output=Dims, input=Dims)


class Threshold(Structure):
    _fields_ = _fields(column=c_size_t, input=c_size_t, below=c_double, above=c_double)


class Program(Structure):
    _fields_ = _fields(
        columns=c_size_t,
        rows=c_size_t,
        nonzeros=c_size_t,
        binaries=c_size_t,
        maxpool_binaries=c_size_t,
        sense=c_int,
        objective=Doubles,
        objective_constant=c_double,
        column_lower=Doubles,
        column_upper=Doubles,
        is_binary=POINTER(c_bool),
        is_integer=POINTER(c_bool),
        row_lower=Doubles,
        row_upper=Doubles,
        row_starts=Indices,
        entry_columns=Indices,
        entry_values=Doubles,
        x_columns=Indices,
        y_columns=Indices,
        input_count=c_size_t,
        output_count=c_size_t,
        layers=POINTER(Layer),
        layer_count=c_size_t,
        x_scales=Doubles,
        y_scales=Doubles,
        objective_scale=c_double,
        error=c_double,
        smooth_binaries=c_size_t,
        y_bounds=Box,
        thresholds=POINTER(Threshold),
        threshold_count=c_size_t,
        start=Doubles,
    )


class Placement(Structure):
    _fields_ = _fields(
        context=c_void_p, feed=Feed, pushes=POINTER(c_int), steps=Doubles, start=Vector
    )


class Costs(Structure):
    _fields_ = _fields(center=Vector, prices=Doubles, is_category=POINTER(c_bool))


class Legend(Structure):
    _fields_ = _fields(
        column_names=Strings,
        row_names=Strings,
        selectors=POINTER(Selector),
        selector_count=c_size_t,
    )


class Answer(Structure):
    _fields_ = _fields(
        outcome=c_int,
        method=c_char_p,
        objective=c_double,
        bound=c_double,
        x=Vector,
        y=Vector,
        hidden=Vector,
        subproblems=c_size_t,
        reason=c_char_p,
        has_proof=c_bool,
        other_x=Vector,
        other_y=Vector,
    )


class Relation(Structure):
    _fields_ = _fields(
        kind=c_int, by_class=c_bool, norm=c_int, inputs=Inputs, falling=Inputs, outputs=Inputs
    )


class Claim(Structure):
    _fields_ = _fields(
        kind=c_int, real=c_bool, bound=c_double, objective=c_char_p, relation=Relation
    )


class MapAnswer(Structure):
    _fields_ = _fields(
        outcome=c_int,
        method=c_char_p,
        bound=c_double,
        energy=c_double,
        labels=POINTER(c_uint32),
        variable_count=c_size_t,
        reason=c_char_p,
    )


class Instance(Structure):
    _fields_ = _fields(
        model=c_char_p,
        property=c_char_p,
        model_path=c_char_p,
        property_path=c_char_p,
        timeout=c_double,
        networks=POINTER(Network),
        network_count=c_size_t,
        expected=c_char_p,
        line=c_size_t,
    )


class InstanceList(Structure):
    _fields_ = _fields(instances=POINTER(Instance), count=c_size_t, journal_path=c_char_p)


class Record(Structure):
    _fields_ = _fields(
        model=c_char_p,
        property=c_char_p,
        checksum=c_uint32,
        verdict=c_char_p,
        seconds=c_double,
        message=c_char_p,
        real=c_bool,
        timeout=c_double,
    )


class Data(Structure):
    _fields_ = _fields(
        inputs=Doubles,
        labels=Doubles,
        count=c_size_t,
        shape=Shape,
        is_bytes=c_bool,
        first=c_size_t,
        lines=POINTER(c_size_t),
        titles=POINTER(c_char_p),
    )


class Plan(Structure):
    _fields_ = _fields(
        region=Region,
        radii=Vector,
        seconds=c_double,
        no_branching=c_bool,
        results=c_char_p,
        counterexamples=c_char_p,
        proofs=c_char_p,
        identity=c_char_p,
    )


class Accuracy(Structure):
    _fields_ = _fields(eps=c_double, attacked=c_size_t, certified=c_size_t, unknown=c_size_t)


class Sample(Structure):
    _fields_ = _fields(
        label=c_size_t,
        correct=c_bool,
        outcomes=POINTER(c_int),
        safe=c_double,
        broken=c_double,
        x=Vector,
        counterexample=c_char_p,
        proof=c_char_p,
        center=c_char_p,
    )


class Certification(Structure):
    _fields_ = _fields(
        samples=POINTER(Sample),
        count=c_size_t,
        clean=c_size_t,
        accuracies=POINTER(Accuracy),
        radius_count=c_size_t,
        missing_proofs=c_size_t,
        identity=c_char_p,
    )


def _fallible(*arguments: Any, gives: Any = None) -> tuple[Any, ...]:
    results = [POINTER(gives)] if gives else []
    return (c_int, *arguments, *results, POINTER(Error))


_Problem = _Field = _Journal = c_void_p
_Options = POINTER(Options)

# Each function's result, then its arguments.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "milpc_version": (c_char_p,),
    "milpc_free": (None, c_void_p),
    "milpc_default_options": (None, _Options),
    "milpc_open": _fallible(POINTER(Network), c_size_t, POINTER(Region), gives=_Problem),
    "milpc_describe": (POINTER(Signature), _Problem),
    "milpc_eval": _fallible(_Problem, POINTER(Vector), gives=POINTER(Vector)),
    "milpc_dump": _fallible(
        _Problem, c_int, c_char_p, POINTER(Vector), _Options, gives=POINTER(Text)
    ),
    "milpc_bounds": _fallible(_Problem, _Options, gives=POINTER(Enclosure)),
    "milpc_compile": _fallible(_Problem, POINTER(Objective), _Options, gives=POINTER(Program)),
    "milpc_compile_placed": _fallible(
        _Problem, POINTER(Placement), _Options, gives=POINTER(Program)
    ),
    "milpc_cheapest": _fallible(_Problem, POINTER(Costs), _Options, gives=POINTER(Answer)),
    "milpc_write_program": _fallible(POINTER(Program), c_char_p, _Options),
    "milpc_program_legend": _fallible(POINTER(Program), gives=POINTER(Legend)),
    "milpc_verify": _fallible(_Problem, _Options, gives=POINTER(Answer)),
    "milpc_optimize": _fallible(_Problem, POINTER(Objective), _Options, gives=POINTER(Answer)),
    "milpc_relate": _fallible(
        _Problem, POINTER(Relation), c_double, _Options, gives=POINTER(Answer)
    ),
    "milpc_radius": _fallible(_Problem, c_int, _Options, gives=POINTER(Answer)),
    "milpc_check_proof": _fallible(_Problem, c_char_p, _Options, gives=POINTER(Claim)),
    "milpc_name_proof": _fallible(c_char_p, POINTER(Record), gives=POINTER(Text)),
    "milpc_open_field": _fallible(c_char_p, c_char_p, gives=_Field),
    "milpc_dump_field": _fallible(_Field, gives=POINTER(Text)),
    "milpc_map": _fallible(_Field, c_int, c_int, _Options, gives=POINTER(MapAnswer)),
    "milpc_compile_field": _fallible(_Field, c_int, _Options, gives=POINTER(Program)),
    "milpc_read_instances": _fallible(c_char_p, gives=POINTER(InstanceList)),
    "milpc_checksum": (c_uint32, c_uint32, c_char_p),
    "milpc_checksum_options": (c_uint32, c_uint32, _Options),
    "milpc_check_output": _fallible(c_char_p, c_char_p),
    "milpc_open_journal": _fallible(c_char_p, gives=_Journal),
    "milpc_take_record": (POINTER(Record), _Journal, POINTER(Record)),
    "milpc_append_record": _fallible(_Journal, POINTER(Record)),
    "milpc_read_data": _fallible(c_char_p, c_char_p, gives=POINTER(Data)),
    "milpc_certify": _fallible(
        POINTER(Network), POINTER(Data), POINTER(Plan), _Options, gives=POINTER(Certification)
    ),
    "milpc_plot_accuracy": _fallible(POINTER(Certification), gives=POINTER(Text)),
    "milpc_write_text": _fallible(POINTER(Text), c_char_p),
}

library = CDLL(Path(__file__).with_name("native").joinpath("libmilpc.so").as_posix())
for _name, (_result, *_arguments) in FUNCTIONS.items():
    getattr(library, _name).restype = _result
    getattr(library, _name).argtypes = _arguments
