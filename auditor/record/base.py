"""The base of every value that is saved in an audit's JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Frozen and checked on loading. A figure that is undefined is None, never NaN."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, use_attribute_docstrings=True, ser_json_inf_nan="strings"
    )
