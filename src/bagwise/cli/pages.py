"""Render the reports' templates. A user's text is escaped as HTML, and never put in an image."""

from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, filters: Mapping[str, Callable[..., str]], **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("bagwise.cli"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(filters)
    return environment.get_template(template).render(version=version("bagwise"), **values)
