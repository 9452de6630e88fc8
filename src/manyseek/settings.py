"""The base of every table in a mission file."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Limit = Annotated[float, Field(gt=0, allow_inf_nan=True)]  # inf means no limit


class Settings(BaseModel):
    """Immutable and hashable. Unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, ser_json_inf_nan="constants")

    # By fields alone: pydantic would also compare the tables that a subclass has cached.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and type(self) is type(other) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(self._fields())

    def _fields(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in type(self).model_fields)
