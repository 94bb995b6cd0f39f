"""A built-in template, so that `tidings doctor --send` does not depend on the project's templates."""

from functools import cache

from tidings.templates.model import Template, TemplateVersion

# Also the template's category. A project's categories cannot contain a colon, so none can clash.
NAME = "tidings:doctor"


@cache
def template() -> TemplateVersion:
    text = "A test from tidings doctor."
    sections = {"email": {"subject": text, "text": text}, "sms": {"text": text}}
    return TemplateVersion.of(Template.parse({"category": NAME, **sections}))
