"""Finds the variables that a piece of Liquid reads, in every branch, and whether each is optional."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from liquid import BoundTemplate, ConditionalBlockNode, Expression, Node, RenderContext
from liquid.builtin.expressions import FilteredExpression, Path
from liquid.builtin.tags.assign_tag import AssignNode
from liquid.builtin.tags.case_tag import CaseNode
from liquid.builtin.tags.if_tag import IfNode
from liquid.builtin.tags.unless_tag import UnlessNode

Steps = tuple[str | int, ...]

_TESTS = (IfNode, UnlessNode, CaseNode, ConditionalBlockNode)
_BUILT_IN = frozenset({"now", "today", "forloop", "tablerowloop"})


@dataclass(frozen=True)
class Use:
    path: Steps  # The constant prefix of the path: `a.b` for `a.b[c]`.
    optional: bool

    def __str__(self) -> str:
        return ".".join(map(str, self.path))


def _paths(expression: Expression) -> Iterator[Steps]:
    if isinstance(expression, Path):
        fixed = takewhile(lambda step: not isinstance(step, Path), expression.path)
        if steps := tuple(step for step in fixed if not isinstance(step, Path)):
            yield steps
    for child in expression.children():
        yield from _paths(child)


def _has_default(expression: Expression) -> bool:
    filters = expression.filters if isinstance(expression, FilteredExpression) else None
    return bool(filters and filters[0].name == "default")


def uses(text: BoundTemplate) -> list[Use]:
    """The variables that must come from outside. One that is tested or given a default is optional."""
    context = RenderContext(text)
    local = set(_BUILT_IN)

    def visit(node: Node, scope: frozenset[str], tested: frozenset[Steps]) -> Iterator[Use]:
        for expression in node.expressions():
            paths = [path for path in _paths(expression) if path[0] not in local and path[0] not in scope]
            if isinstance(node, _TESTS):
                tested |= frozenset(paths)
            # An assigned value may be tested later, under its new name.
            excused = _has_default(expression) or isinstance(node, AssignNode)
            for path in paths:
                guarded = any(path[: len(test)] == test or test[: len(path)] == path for test in tested)
                yield Use(path, excused or guarded)
        local.update(node.template_scope())
        for child in node.children(context):
            yield from visit(child, scope.union(node.block_scope()), tested)

    return list(dict.fromkeys(use for node in text.nodes for use in visit(node, frozenset(), frozenset())))
