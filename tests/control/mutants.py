"""`make control-mutants`: breaks the chair's safety logic one expression at a time, and expects a test to fail."""

import ast
import copy
import importlib
import os
import sys
from functools import partial
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

from tests.mutation import has_unexplained, passes_in_child

HERE = Path(__file__).parent
TESTS = {
    "modes": "test_modes.py",
    "watch": "test_watch.py",
    "backup": "test_escapes.py",
    "corridor_rule": "test_corridor_rule.py",
}
SWAPS = {
    ast.Eq: [ast.NotEq], ast.NotEq: [ast.Eq], ast.Is: [ast.IsNot], ast.IsNot: [ast.Is], ast.In: [ast.NotIn],
    ast.Lt: [ast.LtE, ast.GtE], ast.LtE: [ast.Lt, ast.Gt], ast.Gt: [ast.GtE, ast.LtE], ast.GtE: [ast.Gt, ast.Lt],
    ast.Add: [ast.Sub], ast.Sub: [ast.Add], ast.Mult: [ast.Div], ast.Div: [ast.Mult],
    ast.And: [ast.Or], ast.Or: [ast.And],
}  # fmt: skip
OPPOSITES = {"min": "max", "max": "min", "minimum": "maximum", "maximum": "minimum", "all": "any"}


def changed(node, **fields):
    node = copy.copy(node)
    vars(node).update(fields)
    return node


def replacements(node, function):
    match node:
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(value=float() | complex() as value):
            yield from map(ast.Constant, (value * 2, value / 2) if value else (1.0,))
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                for other in SWAPS.get(type(op), ()):
                    yield changed(node, ops=[*ops[:index], other(), *ops[index + 1 :]])
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op):
            yield from (changed(node, op=other()) for other in SWAPS.get(type(op), ()))
        case ast.UnaryOp(operand=operand) | ast.Call(func=ast.Name(id="abs"), args=[operand]):
            yield operand
        case ast.Name(id=name) if name in OPPOSITES:
            yield changed(node, id=OPPOSITES[name])
        case ast.Attribute(attr=name) if name in OPPOSITES:
            yield changed(node, attr=OPPOSITES[name])
        case ast.IfExp(body=body, orelse=orelse):
            yield from (body, orelse)
    if isinstance(node, ast.BoolOp):
        yield from (changed(node, values=[v for v in node.values if v is not dropped]) for dropped in node.values)
    if function and isinstance(node, ast.Assign | ast.AugAssign | ast.Return | ast.Expr):
        yield ast.Pass()


def mutants(source):
    """Each as its changed line and its whole source."""
    lines = source.encode().splitlines(keepends=True)

    def visit(node, function):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return
        for other in replacements(node, function):
            before, after = lines[node.lineno - 1][: node.col_offset], lines[node.end_lineno - 1][node.end_col_offset :]
            is_compound = isinstance(other, ast.BoolOp | ast.BinOp | ast.Compare)
            line = before + (f"({ast.unparse(other)})" if is_compound else ast.unparse(other)).encode() + after
            shown = line.decode().partition("  #")[0]
            if isinstance(other, ast.Pass):
                shown = f"{function} without {ast.unparse(node)}"
            yield shown.strip(), b"".join([*lines[: node.lineno - 1], line, *lines[node.end_lineno :]])
        for child in ast.iter_child_nodes(node):
            yield from visit(child, node.name if isinstance(node, ast.FunctionDef) else function)

    return visit(ast.parse(source), None)


def run_tests(module, source, tests):
    """Whoever has imported one of the module's classes or functions gets the mutant's."""
    before = {
        name: value for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
    }
    exec(source, vars(module))
    for user in {test.module for test in tests} | {sys.modules[name] for name in sys.modules if name[:6] == "pi_app"}:
        vars(user).update({name: vars(module)[name] for name in before if vars(user).get(name) is before[name]})
    return any(report.failed for test in tests for report in runtestprotocol(test, log=False))


class Campaign:
    """A pytest plugin, so that the tests are collected once for all mutants."""

    def __init__(self, names):
        self.names, self.tried, self.survivors = names, 0, []

    def pytest_runtestloop(self, session):
        for name in self.names:
            module = importlib.import_module(f"pi_app.control.{name}")
            source = Path(module.__file__).read_text()
            tests = [test for test in session.items if test.path.name == TESTS[name]]
            assert tests and passes_in_child(partial(run_tests, module, source, tests)), f"{name} fails its tests"
            for line, mutant in mutants(source):
                self.tried += 1
                if passes_in_child(partial(run_tests, module, mutant, tests)):
                    self.survivors.append(f"{name}: {line}")
        return True


def main():
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    campaign = Campaign(sys.argv[1:] or list(TESTS))
    options = ["-qqs", "--noconftest", "-pno:cacheprovider", "--tb=no"]
    status = pytest.main([*options, *(str(HERE / TESTS[name]) for name in campaign.names)], [campaign])
    return status or has_unexplained(campaign.tried, campaign.survivors, HERE / "harmless_mutants.txt")


if __name__ == "__main__":
    sys.exit(main())
