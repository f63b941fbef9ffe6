"""Measurements that a person gives as options, or is asked for."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


class Measurement(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def measurement(
    option: str, question: str, least: float, most: float, default: float | None = None
) -> Callable[[F], F]:
    """With no `default`, the question is asked until it is answered."""
    offered: dict[str, Any] = {} if default is None else {"default": default}
    return click.option(option, type=Measurement(least, most), prompt=question, help=f"{question}.", **offered)
