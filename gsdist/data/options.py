"""Answers to what a file leaves open. None is needed for an unambiguous file."""

from collections.abc import Sequence
from dataclasses import dataclass

from gsdist.errors import UserError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line option of the same name; see docs/formats.md."""

    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    id_column: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    missing_call: Sequence[str] = ()
    markers_in: str | None = None
    centred: bool = False
    ploidy: int | None = None
    hard_calls: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise UserError("--decimal must be point or comma.")
        if self.markers_in not in (None, "rows", "columns"):
            raise UserError("--markers-in must be rows or columns.")
        if self.ploidy is not None and not 1 <= self.ploidy <= 16:
            raise UserError("--ploidy must lie between 1 and 16.")


DEFAULTS = ReadOptions()
