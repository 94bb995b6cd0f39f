"""Rendering a campaign for some of its members, before anything is sent."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tidings.campaigns.messages import Addressing, reachable, to_of
from tidings.campaigns.model import Campaign, Member
from tidings.channels.message import Content
from tidings.config.model import Config
from tidings.core.channel import Channel
from tidings.core.parsing import Invalid
from tidings.notifications.recipient import Recipient
from tidings.notifications.request import Request, To
from tidings.templates.checks import paths_read, sample_context
from tidings.templates.model import Template
from tidings.templates.rendering import RenderError, TemplateContext, digest_parameters, render


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def misnamed_columns(columns: Iterable[str], template: Template) -> list[str]:
    """Warns of columns whose names nearly match a variable. A `default` filter would hide the mistake."""
    paths = sorted(paths_read(template))
    read = {path.split(".")[0] for path in paths}
    near = {
        _letters(path.rpartition(".")[2]): path
        for path in paths
        if "." not in path or path.startswith("user.")
    }
    return [
        f'the template reads {path}, which the column "{name[:60]}" does not fill: '
        + ("it is a parameter, and user is the stored profile" if "." in path else "spell the two alike")
        for name in columns
        if name not in read and (path := near.get(_letters(name)))
    ]


class TrialRender:
    """Assumes a complete profile for a member who has a user id and whose profile has not been read."""

    def __init__(self, campaign: Campaign, template: Template, config: Config) -> None:
        self._template = template
        self._config = config
        self._parameters = campaign.definition.parameters
        self._anyone = sample_context(template, config, template.sample, None)
        self.addressing = Addressing(campaign, config)

    def channels_of(self, member: Member) -> tuple[Channel, ...]:
        """The channels on which something may be sent."""
        channels, declined = self.addressing.channels, self.addressing.declined(member)
        if not member.user_id or member.profile:
            channels = tuple(each for each in channels if reachable(member, each))
        return tuple(each for each in channels if each not in declined) if declined else channels

    def render(self, member: Member, channel: Channel) -> Content:
        parameters = self._parameters | (member.parameters or {})
        if self._template.digest:
            parameters = digest_parameters([parameters])
        try:
            return render(self._template, channel, parameters, self._context(member))
        except RenderError as error:
            raise Invalid.at(error.field, error.reason) from None

    def _context(self, member: Member) -> TemplateContext:
        request = Request.model_construct(
            notification_id="", template="", user_id=member.user_id, to=To.parse(to_of(member))
        )
        recipient = Recipient.of(request, member.profile, None, self._config)
        context = recipient.template_context(self._anyone.unsubscribe_url)
        if not member.user_id or member.profile:
            return context
        known = {name: value for name, value in context.user.items() if value}
        return replace(context, user={**self._anyone.user, **known})

    def check_renders(self, members: Sequence[Member]) -> None:
        """Raises if a channel fails to render for every member it would reach, as with a missing column."""
        for channel in self.addressing.channels:
            failure = None
            for member in (each for each in members if channel in self.channels_of(each)):
                try:
                    self.render(member, channel)
                    break
                except Invalid as error:
                    failure = failure or error
            else:
                if failure:
                    raise Invalid.at("parameters", str(failure))
