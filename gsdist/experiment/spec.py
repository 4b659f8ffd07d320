"""The tables of an experiment, with their defaults and limits."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from gsdist.variables import CONSENSUS
from gsdist.wording import suggest


def _as_names(value: Any) -> Any:
    """`traits = "yield"` and `traits = [2021]` mean what they seem to."""
    items = value if isinstance(value, list | tuple) else [value]
    names = [str(item) if type(item) is int else item for item in items]
    return [name for i, name in enumerate(names) if name not in names[:i]]


def _as_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Names = Annotated[list[str], BeforeValidator(_as_names)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, table: Any) -> Any:
        if isinstance(table, Mapping) and cls.model_config["extra"] == "forbid":
            for key in table:
                if field := cls.model_fields.get(key):
                    if isinstance(table[key], bool) and field.annotation is not bool:
                        raise ValueError(f"{key} cannot be true or false.")
                    continue
                if key in Experiment.model_fields:
                    raise ValueError(f"{key!r} belongs at the top, above the first [table].")
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return table


class QC(Table):
    max_missing: float = Field(default=0.2, ge=0, le=1)
    min_maf: float = Field(default=0.0, ge=0, le=0.5)
    max_sample_missing: float = Field(default=0.5, ge=0, le=1)
    impute: Literal["knn", "mean"] = "knn"
    max_correlation: float | None = Field(default=None, gt=0, le=1)


class Model(Table):
    """A kind of model and its parameters, which the model itself checks."""

    model_config = ConfigDict(extra="allow")
    kind: str

    @property
    def params(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class CV(Table):
    folds: int | None = Field(default=None, ge=2)
    repeats: int = Field(default=1, ge=1)
    column: str | None = None
    group: str | None = None
    forward: str | None = None

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        if sum(name is not None for name in (self.column, self.group, self.forward)) > 1:
            raise ValueError("give only one of column, group and forward.")
        if self.folds and (self.column or self.forward):
            raise ValueError(f"the column {self.label_column!r} sets the folds; remove `folds`.")
        return self

    @property
    def label_column(self) -> str | None:
        return self.column or self.group or self.forward


class Markers(Table):
    bootstraps: int = Field(default=400, ge=1)
    traits: Names | None = Field(default=None, min_length=1)
    fraction: float = Field(default=0.55, gt=0, le=1)
    replace: bool = False
    penalty: float | None = Field(default=None, ge=0)
    max_iter: int | None = Field(default=None, ge=1)


class Consensus(Table):
    method: Literal["mean", "kemeny"] = "mean"
    weights: Any = "equal"

    @model_validator(mode="after")
    def _weights_make_sense(self) -> Self:
        given = list(self.weights.values()) if isinstance(self.weights, dict) else []
        numbers = all(type(weight) in (int, float) and 0 <= weight < 1e300 for weight in given)
        if self.weights not in ("equal", "accuracy") and not (numbers and any(given)):
            raise ValueError(
                'weights must be "equal", "accuracy", or a number of 0 or more for each model, '
                "such as { gblup = 2, lasso = 1 }."
            )
        return self


class Experiment(Table):
    """The settings of an experiment. In code, tables are dictionaries with the file's keys."""

    study: Annotated[Path | None, BeforeValidator(_as_path)] = None
    traits: Names | None = Field(default=None, min_length=1)
    covariates: Names = []
    factors: Names = []
    seed: int = Field(default=0, ge=0, lt=2**32)
    qc: QC = QC()
    models: dict[str, Model] = {}
    cv: CV | None = None
    markers: Markers | None = None
    consensus: Consensus | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_models(cls, settings: Any) -> Any:
        if not isinstance(settings, Mapping):
            return settings
        only_ranks = settings.get("markers") is not None and settings.get("cv") is None
        models = settings.get("models") or ({} if only_ranks else {"auto": {}, "gblup": {}})
        if not isinstance(models, Mapping) or not all(
            isinstance(table, Mapping | Model) for table in models.values()
        ):
            raise ValueError('give each model a table of its own: [models.NAME], kind = "...".')
        named = {
            label: {"kind": label, **table} if isinstance(table, Mapping) else table
            for label, table in models.items()
        }
        return {**settings, "models": named}

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        if taken := {"trait", "sample", "rank"}.intersection(self.models):
            raise ValueError(
                f"rankings have a column {taken.pop()!r}: give that model another name."
            )
        if self.consensus:
            if len(self.models) < 2 or CONSENSUS in self.models:
                raise ValueError(f"[consensus] needs two models or more, none named {CONSENSUS}.")
            weights = self.consensus.weights
            if isinstance(weights, dict) and set(weights) != set(self.models):
                raise ValueError(f"[consensus] needs a weight for each of {list(self.models)}.")
        if strays := [name for name in self.factors if name not in self.covariates]:
            raise ValueError(f"the factor {strays[0]!r} must be among the covariates too.")
        return self
