"""The unsubscribe link in a marketing email: a preference page, and RFC 8058 one-click unsubscribe."""

from urllib.parse import parse_qs

from aws_lambda_powertools.event_handler import Response

from tidings.core.parsing import MAX_BYTES, TooLarge
from tidings.core.tokens import BadToken
from tidings_functions.http import Auth, Routes
from tidings_functions.routes.unsubscribe_page import broken_link_page, choices_page

routes = Routes(Auth.OWN)


@routes.on("GET /unsubscribe/{token}", refusals=(403,))
def show_choices(token: str) -> Response[str]:
    """Show the preference page. Mail scanners follow links, so this changes nothing."""
    try:
        subscriber = routes.system.unsubscribe_links.open(token)
    except BadToken:
        return broken_link_page()
    return choices_page(subscriber.category, subscriber.choices(), saved=False)


@routes.on("POST /unsubscribe/{token}", refusals=(403, 413))
def unsubscribe(token: str) -> Response[str]:
    """Turn off the email's category, or save the preference page's form."""
    try:
        subscriber = routes.system.unsubscribe_links.open(token)
    except BadToken:
        return broken_link_page()
    body = routes.raw_body()
    if len(body) > MAX_BYTES:
        raise TooLarge.at("", f"the body is {len(body):,} bytes, and the limit is {MAX_BYTES:,}")
    form = parse_qs(body.decode(errors="replace"))
    if "save" in form:
        # Save only the boxes that changed, so that a stale page does not undo later choices.
        on, was_on = set(form.get("on", ())), set(form.get("was", ()))
        subscriber.choose({name: name in on for name in on ^ was_on})
    else:
        # Any other POST is a one-click unsubscribe, however the mail client encoded it.
        subscriber.choose({subscriber.category: False})
    return choices_page(subscriber.category, subscriber.choices(), saved=True)
