"""What a template would send, for its author to see."""

from dataclasses import asdict, dataclass
from typing import Any

from pydantic.alias_generators import to_camel

from tidings.channels.message import Content, SmsContent
from tidings.channels.sms_segments import sms_size
from tidings.config.model import Config
from tidings.core.channel import Channel
from tidings.core.parsing import FieldError, Invalid
from tidings.templates.checks import Findings, sample_context, sample_parameters, size_findings
from tidings.templates.model import Template
from tidings.templates.rendering import RenderError, render


@dataclass(frozen=True)
class Preview:
    channels: dict[str, dict[str, Any]]  # By section name: each one's fields, ready for JSON.
    warnings: list[FieldError]


def content_fields(content: Content) -> dict[str, Any]:
    fields = {to_camel(key): value for key, value in asdict(content).items()}
    return fields | sms_size(content.text)._asdict() if isinstance(content, SmsContent) else fields


def preview_template(
    template: Template,
    config: Config,
    *,
    channel: Channel | None = None,
    locale: str | None = None,
    parameters: dict[str, Any] | None = None,
) -> Preview:
    """`parameters` are laid over the sample. Raises `Invalid` for what cannot be rendered."""
    values = sample_parameters(template, parameters)
    reader = sample_context(template, config, values, locale)
    channels, found, failures = {}, Findings(), []
    for one in [channel] if channel else template.channels:
        try:
            content = render(template, one, values, reader)
        except RenderError as error:
            failures.append(FieldError(error.field, error.reason))
            continue
        channels[one.lower()] = content_fields(content)
        size_findings(template.section(one, reader.locale)[0], content, found)
    if failures:
        raise Invalid(*failures)
    return Preview(channels, found.errors + found.warnings)
