"""The ctypes declarations against milpc.h, as cffi's C parser reads it."""

import ctypes
import re
import subprocess
import sys
import typing

import cffi
import pytest
from conftest import ROOT

import milpc
from milpc import _bindings as c
from milpc._fields import Relaxation

HEADER = (ROOT / "api" / "milpc.h").read_text()
ffi = cffi.FFI()
ffi.cdef(re.sub(r"#ifdef __cplusplus.*?#endif|^#[^\n]*", "", HEADER, flags=re.S | re.M))

SCALARS = {
    "_Bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "double": ctypes.c_double,
    "int": ctypes.c_int,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "uint32_t": ctypes.c_uint32,
    "void": None,
}


def check(ours, theirs):
    if theirs.kind == "enum":
        assert ours is ctypes.c_int
    elif theirs.kind == "struct":
        assert [name for name, _ in ours._fields_] == [name for name, _ in theirs.fields]
        for (name, our_type), (_, field) in zip(ours._fields_, theirs.fields, strict=True):
            assert getattr(ours, name).offset == field.offset
            check(our_type, field.type)
    elif theirs.kind == "array":
        assert ours._length_ == theirs.length
        check(ours._type_, theirs.item)
    elif theirs.kind == "function":
        check_signature((ours._restype_, *ours._argtypes_), theirs)
    elif theirs.kind != "pointer":
        assert ours is SCALARS[theirs.cname]
    elif ours is ctypes.c_char_p:
        assert theirs.item.cname in ("char", "void")
    elif ours is ctypes.c_void_p:
        assert theirs.item.kind == "void" or theirs.item.fields is None
    else:
        check(ours._type_, theirs.item)


def check_signature(ours, theirs):
    for our_type, their_type in zip(ours, (theirs.result, *theirs.args), strict=True):
        check(our_type, their_type)


@pytest.mark.parametrize("name", c.FUNCTIONS)
def test_a_function_and_all_that_it_reaches_match_the_header(name):
    check_signature(c.FUNCTIONS[name], ffi.typeof(getattr(ffi.dlopen(c.library._name), name)))


@pytest.mark.parametrize(
    "drift", [lambda f: f[:-1], lambda f: [(n, ctypes.c_double) for n, _ in f]]
)
def test_drift_is_noticed(drift):
    class Drifted(ctypes.Structure):
        _fields_ = drift(c.Box._fields_)

    with pytest.raises((AssertionError, AttributeError)):
        check(Drifted, ffi.typeof("milpc_box"))


@pytest.mark.parametrize(
    ("name", "prefix", "words"),
    [
        ("bounds_level", "bounds-", c.BOUNDS_LEVELS),
        ("form", "form-", c.FORMS),
        ("method", "method-", c.METHODS),
        ("labelling", "label-", c.LABELLINGS),
        ("role", "", c.ROLES),
        ("format", "format-", c.FORMATS),
        ("sense", "", c.SENSES),
        # The order of STATUSES and VERDICTS.
        ("outcome", "", ("unknown", "timed-out", "infeasible", "solved")),
        ("norm", "norm-", c.NORMS),
        ("claim_kind", "claim-", c.CLAIMS),
        ("relaxation", "", c.RELAXATIONS),
    ],
)
def test_an_enumeration_matches_the_header(name, prefix, words):
    spelled = [f"milpc-{prefix}{word}".upper().replace("-", "_") for word in words]
    assert dict(enumerate(spelled)) == ffi.typeof(f"milpc_{name}").elements


def test_the_annotations_offer_what_the_library_has():
    assert set(milpc.Options.__annotations__) == dict(c.Options._fields_).keys() - {
        "listener",
        "cancel",
        "scaled",  # arguments of `compile` alone
        "tolerance",
        "proof",  # and of the searches
    }
    assert {"exact", *typing.get_args(Relaxation)} == set(c.RELAXATIONS)


def test_importing_loads_no_extra():
    code = "import milpc, sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "milpc" in loaded
    assert not loaded & {"torch", "onnx", "pyomo", "cvxpy", "dask", "distributed", "scipy"}
