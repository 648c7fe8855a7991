"""Objectives and constraints in the user's own names, as the library reads them."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from milpc._names import listed
from milpc._values import Error

ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
RELATIONS = {
    ast.LtE: "<=",
    ast.GtE: ">=",
    ast.Lt: "<",
    ast.Gt: ">",
    ast.Eq: "=",
    ast.NotEq: "distinct",
}


class Term(NamedTuple):
    """Spelled for an objective, and for VNN-LIB."""

    infix: str
    prefix: str
    varies: bool


class Category(NamedTuple):
    """A feature whose values have names."""

    variable: str
    encode: Callable[[Any], float]


# A variable, a category, or the variables of several outputs by their subscripts.
Meaning = str | Category | Mapping[Any, str]


class Expression:
    """Python's own syntax. A name that is no identifier goes between backticks."""

    def __init__(self, text: str, names: Mapping[str, Meaning]) -> None:
        self._text, self._names = text, names
        self._quoted = re.findall("`([^`]*)`", text)
        plain = re.sub("`([^`]*)`", lambda name: f"_quoted{self._quoted.index(name[1])}", text)
        try:
            self._tree = ast.parse(f"({plain})", mode="eval").body
        except SyntaxError as error:
            raise self._refusal(error.msg) from None

    def objective(self) -> str:
        return self._term(self._tree, linear=False).infix

    def assertion(self) -> str:
        return self._formula(self._tree)

    def _refusal(self, cause: str) -> Error:
        return Error(f"{self._text!r}: {cause}")

    def _meaning(self, node: ast.expr) -> Meaning | None:
        if not isinstance(node, ast.Name):
            return None
        quoted = re.fullmatch(r"_quoted(\d+)", node.id)
        name = self._quoted[int(quoted[1])] if quoted and self._quoted else node.id
        if name not in self._names:
            raise self._refusal(f"there is no {name!r}, only {listed(self._names)}")
        return self._names[name]

    def _term(self, node: ast.expr, linear: bool) -> Term:
        match node, self._meaning(node.value if isinstance(node, ast.Subscript) else node):
            case ast.Constant(int(value) | float(value)), _ if math.isfinite(value):
                return Term(repr(float(value)), repr(float(value)), False)
            case ast.Name(), str(variable):
                return Term(variable, variable, True)
            case ast.Subscript(slice=ast.Constant(key)), Mapping() as outputs if key in outputs:
                return Term(outputs[key], outputs[key], True)
            case _, Mapping() as outputs:
                raise self._refusal(
                    f"{ast.unparse(node)} needs a subscript out of {listed(outputs)}"
                )
            case _, Category():
                raise self._refusal("a category can only be compared with a name, by == or !=")
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand), _:
                return self._apply(
                    "-" if isinstance(sign, ast.USub) else "+", ast.Constant(0), operand, linear
                )
            case ast.BinOp(left, operator, right), _ if type(operator) in ARITHMETIC:
                return self._apply(ARITHMETIC[type(operator)], left, right, linear)
        raise self._refusal(f"{ast.unparse(node)} is not made of names, numbers, +, -, * and /")

    def _apply(self, sign: str, left: ast.expr, right: ast.expr, linear: bool) -> Term:
        a, b = self._term(left, linear), self._term(right, linear)
        if linear and b.varies and (sign == "/" or (sign == "*" and a.varies)):
            raise self._refusal("a constraint must be linear")
        return Term(
            f"({a.infix} {sign} {b.infix})", f"({sign} {a.prefix} {b.prefix})", a.varies or b.varies
        )

    def _formula(self, node: ast.expr) -> str:
        match node:
            case ast.BoolOp(connective, parts):
                word = "and" if isinstance(connective, ast.And) else "or"
                return f"({word} {' '.join(map(self._formula, parts))})"
            case ast.Compare(
                value, [ast.In()], [ast.List(levels) | ast.Tuple(levels) | ast.Set(levels)]
            ):
                return f"(or {' '.join(self._comparison('=', value, level) for level in levels)})"
            case ast.Compare(first, relations, rest) if all(
                type(r) in RELATIONS for r in relations
            ):
                links = zip(relations, pairwise([first, *rest]), strict=True)
                comparisons = (self._comparison(RELATIONS[type(r)], *sides) for r, sides in links)
                return f"(and {' '.join(comparisons)})"
        raise self._refusal("a constraint is a comparison, or several joined by `and` and `or`")

    def _comparison(self, relation: str, left: ast.expr, right: ast.expr) -> str:
        for one, other in ((left, right), (right, left)):
            category = self._meaning(one)
            value = other.value if isinstance(other, ast.Constant) else None
            if (
                isinstance(category, Category)
                and relation in ("=", "distinct")
                and value is not None
            ):
                return f"({relation} {category.variable} {category.encode(value)!r})"
        return f"({relation} {self._term(left, True).prefix} {self._term(right, True).prefix})"
