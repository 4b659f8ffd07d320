"""A model's settings are checked against the annotations of its constructor."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, get_type_hints

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from gsdist.errors import UserError

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]


@cache
def _adapters(model: type) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(model.__init__, include_extras=True)  # type: ignore[misc]
    return {name: TypeAdapter(hint) for name, hint in hints.items() if name != "return"}


def problem_with(model: type, name: str, value: Any) -> str | None:
    """Why the constructor of `model` cannot take `value` for `name`, if it cannot."""
    value = value.item() if isinstance(value, np.generic) else value
    try:
        _adapters(model)[name].validate_python(value, strict=True)
    except ValidationError as error:
        return error.errors()[0]["msg"].replace("Input", "it")
    return None


def check_settings(model: type, settings: Mapping[str, Any]) -> None:
    for name, value in settings.items():
        if problem := problem_with(model, name, value):
            raise UserError(f"{name} = {value!r} will not do for {model.__name__}: {problem}")
