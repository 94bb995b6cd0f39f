"""JSON Schemas for what people write: a request, `tidings.toml` and a template."""

from typing import Any

from pydantic import BaseModel

from tidings.config.model import Config
from tidings.notifications.request import REQUESTED, Request
from tidings.templates.model import Template
from tidings_cli.schemas.generator import Generator


def _schema(model: type[BaseModel], title: str, description: str) -> dict[str, Any]:
    made = model.model_json_schema(schema_generator=Generator)
    return {"$schema": Generator.schema_dialect, **made, "title": title, "description": description}


def event_schema() -> dict[str, Any]:
    return _schema(Request, REQUESTED, f"The detail of a {REQUESTED} event. At most 64 KB and 16 levels.")


def template_schema() -> dict[str, Any]:
    return _schema(Template, "Tidings template", "A file in templates/.")


def config_schema() -> dict[str, Any]:
    schema = _schema(Config, "tidings.toml", "A Tidings project's settings.")
    # An environment's tables merge with the top level's, so it may move one end of the quiet hours.
    one_end = {key: value for key, value in schema["$defs"]["QuietHours"].items() if key != "required"}
    overrides = {
        "type": "object",
        "properties": schema["properties"] | {"quiet_hours": one_end},
        "additionalProperties": False,
    }
    schema["properties"]["env"] = {"type": "object", "additionalProperties": overrides}
    return schema
