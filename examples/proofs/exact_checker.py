"""Checks a proof of `unsat` over the reals, in exact fractions and with no code of milpc's.

Usage: exact_checker.py MODEL.onnx PROPERTY.vnnlib PROOF

It follows docs/proof-format.md, for small dense ReLU networks and linear VNN-LIB 1.0 properties.
"""

from __future__ import annotations

import io
import itertools
import math
import re
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

Number = Fraction | float  # The only floats are the infinities, so nothing is ever rounded.
Entry = tuple[int, int, Fraction]  # kind, name, number
Limit = tuple[int, int, Fraction, bool]  # value, sign, limit, strict
ZERO, ONE = Fraction(0), Fraction(1)
LE, LT, AND, OR = range(4)  # In the order of sorting.
AT_LEAST, AT_MOST, MULTIPLIER, SLOPE, SHIFT, SLOPES = range(1, 7)
OPERATORS = {"Gemm", "MatMul", "Add", "Sub", "Relu", "Flatten", "Reshape", "Identity"}


def need(condition: object, why: str) -> None:
    if not condition:
        raise ValueError(why)


@dataclass
class Linear:
    """Its operators let numpy do the broadcasting and the matrix products."""

    terms: dict[int, Fraction]
    bias: Fraction = ZERO

    def __add__(self, other: Linear) -> Linear:
        terms = self.terms | {v: w + self.terms.get(v, 0) for v, w in other.terms.items()}
        return Linear({v: w for v, w in terms.items() if w}, self.bias + other.bias)

    def __mul__(self, other: Linear) -> Linear:
        need(not (self.terms and other.terms), "unsupported: a product of variables")
        x, c = (self, other.bias) if self.terms else (other, self.bias)
        return Linear({v: c * w for v, w in x.terms.items() if c}, c * x.bias)

    def __sub__(self, other: Linear) -> Linear:
        return self + other * constant(-1)


def constant(x: float) -> Linear:
    return Linear({}, Fraction(x))


class Formula(NamedTuple):
    """The fields are the keys of sorting. X_i is the variable i, and the Y_j follow."""

    kind: int
    term_count: int = 0
    terms: tuple[tuple[int, Fraction], ...] = ()
    bias: Fraction = ZERO
    part_count: int = 0
    parts: tuple[Formula, ...] = ()


def connect(kind: int, parts: list[Formula]) -> Formula:
    flat = sorted(q for p in parts for q in (p.parts if p.kind == kind else [p]))
    return flat[0] if len(flat) == 1 else Formula(kind, part_count=len(flat), parts=tuple(flat))


def read_property(text: str, variables: dict[str, int]) -> Formula:
    def linear(e: Any) -> Linear:
        if isinstance(e, str):
            return Linear({variables[e]: ONE}) if e in variables else constant(float(e))
        need(e[0] in ("+", "-", "*"), f"unsupported: {e[0]}")
        first, *rest = map(linear, e[1:])
        if e[0] == "-":
            return first - sum(rest, constant(0)) if rest else constant(0) - first
        for x in rest:
            first = first + x if e[0] == "+" else first * x
        return first

    def formula(e: Any) -> Formula:
        if e[0] in ("and", "or"):
            return connect(AND if e[0] == "and" else OR, [formula(p) for p in e[1:]])
        need(e[0] in ("<=", ">=", "<", ">") and len(e) == 3, f"unsupported: {e}")
        a, b = map(linear, e[1:])
        x = a - b if "<" in e[0] else b - a
        terms = tuple(sorted(x.terms.items()))
        if not terms:  # True is the empty `and`, and false the empty `or`.
            return Formula(AND if x.bias < 0 or (x.bias == 0 and "=" in e[0]) else OR)
        return Formula(LE if "=" in e[0] else LT, len(terms), terms, x.bias)

    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";.*", "", text)):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            need(stack, "the property has a stray `)`")
            stack[-1].append(item)
    need(len(stack) == 1, "the property has a stray `(`")
    for e in stack[0]:
        declares = e[0] == "declare-const" and e[2:] == ["Real"] and e[1] in variables
        need(declares or (e[0] == "assert" and len(e) == 2), f"unsupported: {e}")
    return connect(AND, [formula(e[1]) for e in stack[0] if e[0] == "assert"])


class Comparison(NamedTuple):
    expression: Linear
    strict: bool
    value: int | None  # A bound has none.


class Statement:
    def __init__(self, model: str, text: str) -> None:
        self.values: list[Linear | int | None] = []  # A sum, a ReLU's name, or an input.
        self.names: list[int] = []
        self.node_ends: dict[int, int] = {}  # By a ReLU's name: the first value after its node.
        outputs = self.read_graph(onnx.load(model).graph)
        self.variables = [Linear({i: ONE}) for i in range(self.inputs)] + outputs
        labels = [f"X_{i}" for i in range(self.inputs)] + [f"Y_{j}" for j in range(len(outputs))]
        top = read_property(text, {label: i for i, label in enumerate(labels)})
        parts = top.parts if top.kind == AND else (top,)
        self.rounded: list[int] = []
        self.shared = self.expand(connect(AND, [p for p in parts if p.kind != OR]))[0]
        self.cases = self.expand(connect(AND, [p for p in parts if p.kind == OR]))
        self.names += self.rounded
        self.boxes = [self.box(self.shared + case) for case in self.cases]

    def value(self, x: Linear) -> int:
        if not x.bias and list(x.terms.values()) == [1]:
            return next(iter(x.terms))
        self.values.append(x)
        return len(self.values) - 1

    def read_graph(self, graph: onnx.GraphProto) -> list[Linear]:
        raw = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer}
        tensors: dict[str, Any] = {k: np.frompyfunc(constant, 1, 1)(a) for k, a in raw.items()}
        inputs = [i for i in graph.input if i.name not in raw]
        need(len(inputs) == len(graph.output) == 1, "unsupported: several inputs or outputs")
        shape = [d.dim_value or 1 for d in inputs[0].type.tensor_type.shape.dim]
        self.inputs = math.prod(shape)
        self.values += [None] * self.inputs
        self.names += range(self.inputs)
        tensors[inputs[0].name] = np.array([Linear({i: ONE}) for i in self.names]).reshape(shape)
        needed = {graph.output[0].name}
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                needed.update(node.input)
        for node in (n for n in graph.node if needed.intersection(n.output)):
            op = node.op_type
            need(op in OPERATORS and node.domain in ("", "ai.onnx"), f"unsupported: {op}")
            given = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            x, *rest = (np.asarray(tensors[name]) for name in node.input if name)
            if op == "Gemm":
                x = x.T if given.pop("transA", 0) else x
                x = x @ (rest[0].T if given.pop("transB", 0) else rest[0])
                alpha, beta = (constant(given.pop(key, 1)) for key in ("alpha", "beta"))
                x = x * alpha + rest[1] * beta if rest[1:] else x * alpha
            elif op in ("MatMul", "Add", "Sub"):
                x = {"MatMul": np.matmul, "Add": np.add, "Sub": np.subtract}[op](x, rest[0])
            elif op == "Flatten":
                x = x.reshape(math.prod(x.shape[: given.pop("axis", 1)]), -1)
            elif op == "Reshape":
                need(node.input[1] in raw, "unsupported: a computed shape")
                given.pop("allowzero", 0)  # It matters only to empty tensors.
                x = x.reshape([d or x.shape[i] for i, d in enumerate(raw[node.input[1]])])
            need(not given, f"unsupported: {op} with {', '.join(given)}")
            values = [self.value(e) for e in np.ravel(x)]
            if op == "Relu":
                units = range(len(self.names), len(self.names) + len(values))
                self.names += values
                values = list(range(len(self.values), len(self.values) + len(units)))
                self.values += units
                self.node_ends |= dict.fromkeys(units, len(self.values))
            elements = np.array([Linear({v: ONE}) for v in values])
            tensors[node.output[0]] = elements.reshape(np.shape(x))
        return list(tensors[graph.output[0].name].flat)

    def expand(self, f: Formula) -> list[list[Comparison]]:
        """Gives the cases, and names the comparisons on the way."""
        if f.kind in (AND, OR):
            parts = [self.expand(p) for p in f.parts]
            count = (math.prod if f.kind == AND else sum)(len(p) for p in parts)
            need(count <= 256, "unsupported: more than 256 cases")
            if f.kind == OR:
                return [case for p in parts for case in p]
            return [[c for case in choice for c in case] for choice in itertools.product(*parts)]
        x = sum((self.variables[v] * Linear({}, w) for v, w in f.terms), Linear({}, f.bias))
        if f.term_count == 1 and f.terms[0][0] < self.inputs:
            return [[Comparison(x, f.kind == LT, None)]]
        exact = all(float(w) == w for w in (f.bias, *dict(f.terms).values()))
        value = self.value(x)
        (self.names if exact else self.rounded).append(value)
        return [[Comparison(x, f.kind == LT, value)]]

    def of_inputs(self, comparisons: list[Comparison]) -> list[Comparison]:
        return [c for c in comparisons if all(v < self.inputs for v in c.expression.terms)]

    def box(self, comparisons: list[Comparison]) -> State:
        box = State()
        # Bounds come first, so that all four rounds start from them.
        for x, _, _ in sorted(self.of_inputs(comparisons), key=lambda c: c.value is not None) * 4:
            for v, w in x.terms.items():
                rest = x.bias + sum(box.least(c, u) for u, c in x.terms.items() if u != v)
                box.assume(v, -1 if w > 0 else 1, rest / abs(w))
        return box


@dataclass
class State:
    # (v, sign) has (limit, strict) where sign·v ≥ limit, so both ends share one code.
    limits: dict[tuple[int, int], tuple[Number, bool]] = field(default_factory=dict)
    lines: dict[int, tuple[Fraction, Fraction]] = field(default_factory=dict)
    cases: frozenset[int] = frozenset()
    clauses: tuple[list[Limit], ...] = ()
    in_cases: bool = False
    empty: bool = False

    def limit(self, v: int, sign: int) -> tuple[Number, bool]:
        return self.limits.get((v, sign), (-math.inf, False))

    def least(self, c: Fraction | int, v: int) -> Number:
        sign = 1 if c > 0 else -1
        return sign * c * self.limit(v, sign)[0] if c else ZERO

    def assume(self, v: int, sign: int, limit: Number, strict: bool = False) -> None:
        self.limits[v, sign] = max(self.limit(v, sign), (limit, strict))
        (a, a_open), (b, b_open) = self.limit(v, 1), self.limit(v, -1)
        self.empty |= a > -b or (a == -b and (a_open or b_open))

    def deny(self, limits: list[Limit]) -> None:
        """No point meets them all."""
        left = [limit for limit in limits if self.limit(*limit[:2]) < limit[2:]]
        need(len(left) <= 1, "two limits of a clause may still fail")
        for v, sign, limit, strict in left:
            self.assume(v, -sign, -limit, not strict)
        self.empty |= not left

    def compare(self, c: Comparison) -> None:
        if c.value is not None:
            self.assume(c.value, -1, ZERO, c.strict)
        else:
            ((v, w),) = c.expression.terms.items()
            self.assume(v, -1 if w > 0 else 1, c.expression.bias / abs(w), c.strict)

    def copy(self) -> State:
        return replace(self, limits=dict(self.limits))


class Reader(io.BytesIO):
    def take(self, n: int) -> bytes:
        data = self.read(n)
        need(len(data) == n, "the proof is cut short")
        return data

    def groups(self, most: int) -> Iterator[tuple[int, int]]:
        for i in range(most):
            (byte,) = self.take(1)
            yield i, byte & 127
            if byte < 128:
                return
        raise ValueError("a field has too many bytes")

    def integer(self) -> int:
        return sum(bits << 7 * i for i, bits in self.groups(9))

    def number(self) -> Fraction:
        word = sum(bits << 63 - 7 * i for i, bits in self.groups(10)) >> 6
        return Fraction(struct.unpack(">d", word.to_bytes(8))[0])  # Raises unless it is finite.

    def entries(self, *kinds: int) -> list[Entry]:
        """An entry of two slopes comes as two entries."""
        entries, name = [], 0
        while head := self.integer():
            d, kind = divmod(head, 8)
            need(kind in kinds, f"an entry of kind {kind} is out of place")
            name += -(d + 1) // 2 if d % 2 else d // 2
            entries += [(kind, name, self.number()) for _ in range(2 if kind == SLOPES else 1)]
        return entries


class Checker:
    def __init__(self, statement: Statement, proof: Reader) -> None:
        self.statement = statement
        need(proof.read(12) == b"milpc proof\n" and proof.integer() == 2, "no proof of version 2")
        need(proof.integer() in (0, 1), "unsupported: the claim's meaning")
        need(proof.integer() == 0, "unsupported: a claim of a bound or a radius")
        proof.number()
        proof.take(proof.integer())
        need(proof.integer() == 0, "unsupported: a restatement")
        self.records: dict[int, tuple[int, bytes]] = {}
        while scope := proof.integer():
            need(scope not in self.records, f"scope {scope} has two records")
            self.records[scope] = proof.integer(), proof.take(proof.integer())
        need(proof.read() == b"end\n", "the proof has no proper end")

    def check(self) -> None:
        state = State(cases=frozenset(range(len(self.statement.cases))))
        self.assume_hull(state)
        for c in self.statement.of_inputs(self.statement.shared):
            if c.value is not None:
                self.enclose(state, range(c.value, c.value + 1))
            state.compare(c)
        start, run = self.records.pop(1, (0, b""))
        need(run[:1] in (b"\0", b"\1"), "the proof has no proper root")
        self.define(Reader(run[1:]), len(run) - 1)
        self.walk(state, start, 0)

    def define(self, lists: Reader, size: int) -> None:
        names, values = list(self.statement.names), self.statement.values
        units = {x: v for v, x in enumerate(values) if isinstance(x, int)}
        while lists.tell() < size:
            total = Linear({})
            for kind, name, weight in lists.entries(MULTIPLIER, SLOPE):
                need(0 <= name < len(names), f"no value has the name {name}")
                total += Linear({names[name] if kind == MULTIPLIER else units[name]: weight})
            self.statement.names.append(self.statement.value(total))

    def read_limit(self, state: State, steps: Reader) -> Limit:
        v, relation, cut = self.named(state, steps.integer()), steps.integer(), steps.number()
        need(relation < 4, f"there is no relation {relation}")
        sign = 1 if relation < 2 else -1
        return v, sign, sign * cut, relation % 2 == 1

    def refute(self, state: State, steps: Reader, count: int, depth: int) -> list[Limit]:
        limits, inner = [self.read_limit(state, steps) for _ in range(count)], state.copy()
        for limit in limits:
            inner.assume(*limit)
        self.walk(inner, steps.integer(), depth + 1)
        return limits

    def assume_hull(self, state: State) -> None:
        boxes = [self.statement.boxes[k] for k in state.cases if not self.statement.boxes[k].empty]
        state.empty |= not boxes
        for v, sign in itertools.product(range(self.statement.inputs if boxes else 0), (1, -1)):
            state.assume(v, sign, min(box.least(sign, v) for box in boxes))

    def named(self, state: State, name: int) -> int:
        need(0 <= name < len(self.statement.names), f"no value has the name {name}")
        v = self.statement.names[name]
        need(state.least(1, v) + state.least(-1, v) > -math.inf, f"name {name} is unbounded")
        return v

    def enclose(self, state: State, values: range) -> None:
        for v, sign in itertools.product(values, (1, -1)):
            x = self.statement.values[v]
            if isinstance(x, Linear):
                least = sum(state.least(sign * w, u) for u, w in x.terms.items())
                state.assume(v, sign, sign * x.bias + least)
            elif x is not None:
                end = sign * state.least(sign, self.statement.names[x])
                state.assume(v, sign, sign * end if end > 0 else ZERO)

    def walk(self, state: State, scope: int, depth: int) -> None:
        need(depth <= 4096, "the scopes are too deep")
        steps, size = Reader(), 0
        while state.cases and not state.empty:
            if steps.tell() < size:
                self.step(state, steps, depth)
            else:
                need(scope in self.records, f"points are left at scope {scope}")
                scope, run = self.records.pop(scope)  # So none is met twice.
                steps, size = Reader(run), len(run)

    def step(self, state: State, steps: Reader, depth: int) -> None:
        code, everything = steps.integer(), range(len(self.statement.values))
        if code == 1:
            name = steps.integer()
            need(name < len(self.statement.names), f"no value has the name {name}")
            self.enclose(state, everything[: self.statement.node_ends.get(name)])
        elif code == 2:
            state.lines = {}
            entries = iter(steps.entries(SLOPE, SLOPES))
            for kind, name, below in entries:
                need(0 <= name < len(self.statement.names), f"no value has the name {name}")
                state.lines[name] = below, next(entries)[2] if kind == SLOPES else below
        elif code == 3:
            claims = steps.entries(AT_LEAST, AT_MOST)
            self.sums(state, [[c, (MULTIPLIER, c[1], Fraction(3 - 2 * c[0]))] for c in claims])
        elif code == 4:
            self.sums(state, [steps.entries(1, 2, 3, 4, 5) for _ in range(steps.integer())])
        elif code == 6:
            state.deny(self.refute(state, steps, 1, depth))
        elif code == 8:
            state.clauses += (self.refute(state, steps, steps.integer(), depth),)
        elif code == 9:
            state.deny(state.clauses[steps.integer()])
        elif code == 7:
            skips = [steps.integer() for _ in range(steps.integer())]
            listed = {k + i for i, k in enumerate(itertools.accumulate(skips))}
            need(all(k < len(self.statement.cases) for k in listed), "a case does not exist")
            cases = state.cases & listed
            if cases and not state.in_cases:
                self.enclose(state, everything)
            inner = replace(state.copy(), cases=cases, in_cases=True)
            self.assume_hull(inner)
            own = self.statement.cases[min(cases)] if len(cases) == 1 else []
            for c in self.statement.shared + own:
                inner.compare(c)
            self.walk(inner, steps.integer(), depth + 1)
            state.cases -= cases
        else:
            raise ValueError(f"unsupported: step {'trees' if code == 5 else code}")

    def sums(self, state: State, sums: list[list[Entry]]) -> None:
        need(len(sums) <= 16, "a step has more than 16 sums")
        proved = []
        for entries in sums:
            total, ends, multipliers = self.backward(state, entries)
            claims = [e for e in entries if e[0] in (AT_LEAST, AT_MOST)]
            need(claims or total > 0, "a sum's total is not positive")
            inner = sum(self.named(state, e[1]) >= self.statement.inputs for e in claims)
            need(inner <= 1, "a sum has two claims on values that are not inputs")
            for kind, name, number in claims:
                v, sign = self.named(state, name), 1 if kind == AT_LEAST else -1
                if state.least(sign, v) < sign * number:
                    # Only this term moves, and only if it is least at the end that is cut off.
                    c = (
                        ends.get(v, ZERO)
                        if v < self.statement.inputs
                        else -multipliers.get(v, ZERO)
                    )
                    gain = max(c * number - state.least(c, v), ZERO) if c * sign < 0 else ZERO
                    need(total + gain > 0, f"the claim on name {name} does not follow")
                proved.append((v, sign, sign * number))
            state.empty |= not claims
        for claim in proved:
            state.assume(*claim)

    def backward(
        self, state: State, entries: list[Entry]
    ) -> tuple[Number, dict[int, Fraction], dict[int, Fraction]]:
        """The pass. Gives the total, the coefficients of the inputs, and the multipliers."""
        multipliers: dict[int, Fraction] = {}
        shifts: dict[int, Fraction] = {}
        lines = dict(state.lines)
        for kind, name, number in entries:
            v = self.named(state, name)
            need(kind < SLOPE or name in lines, f"name {name} has no lines")
            if kind == MULTIPLIER:
                multipliers[v] = multipliers.get(v, ZERO) + number
            elif kind == SLOPE:
                lines[name] = number, number
            elif kind == SHIFT:
                shifts[name] = shifts.get(name, ZERO) + number
        total: Number = sum((state.least(-m, v) for v, m in multipliers.items()), ZERO)
        coefficients = dict(multipliers)
        for v in reversed(range(self.statement.inputs, len(self.statement.values))):
            x, c = self.statement.values[v], coefficients.pop(v, ZERO)
            if isinstance(x, Linear) and c:
                total += c * x.bias
                for u, w in x.terms.items():
                    coefficients[u] = coefficients.get(u, ZERO) + c * w
            elif isinstance(x, int) and (c or x in shifts):
                u = self.named(state, x)
                low, high = state.least(1, u), -state.least(-1, u)
                slope = lines[x][c < 0] if x in lines else int(low >= 0 and high > 0)
                p = c * slope + shifts.get(x, ZERO)
                corners = (low, high, min(max(low, ZERO), high))
                least = min(c * max(t, ZERO) - p * t for t in corners)
                total += least if p else max(least, state.least(c, v))
                coefficients[u] = coefficients.get(u, ZERO) + p
        total += sum(state.least(c, v) for v, c in coefficients.items())
        return total, coefficients, multipliers


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit("usage: exact_checker.py MODEL.onnx PROPERTY.vnnlib PROOF")
    sys.setrecursionlimit(10_000)  # Two frames for each of 4,096 scopes.
    try:
        statement = Statement(sys.argv[1], Path(sys.argv[2]).read_text())
        Checker(statement, Reader(Path(sys.argv[3]).read_bytes())).check()
    except Exception as error:  # Whatever goes wrong, the proof is not accepted.
        sys.exit(f"not valid: {error}")
    print("valid")


if __name__ == "__main__":
    main()
