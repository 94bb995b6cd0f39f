"""The template that every deployment has, so that `tidings doctor --send` needs nothing of the project."""

from functools import cache

from tidings.templates.model import Template, TemplateVersion

# Also its category. No category of a project can have a colon.
NAME = "tidings:doctor"


@cache
def template() -> TemplateVersion:
    text = "A test from tidings doctor."
    sections = {"email": {"subject": text, "text": text}, "sms": {"text": text}}
    return TemplateVersion.of(Template.parse({"category": NAME, **sections}))
