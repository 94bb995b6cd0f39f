"""Receipts that providers post to us."""

from tidings.providers.feedback import BadSignature, NoWebhook, from_webhook
from tidings.providers.webhook import FetchFailed
from tidings_functions.http import Auth, HttpError, Routes

routes = Routes(Auth.OWN)


@routes.on("POST /webhooks/{provider}", status=204, refusals=(403, 404))
def webhook(provider: str) -> None:
    """Take a provider's signed receipts."""
    system, event = routes.system, routes.current_event
    settings = system.config.provider(provider)
    try:
        if settings is None:
            raise NoWebhook
        feedback = from_webhook(
            settings,
            system.context,
            query=event.raw_event.get("rawQueryString", ""),
            headers={name.lower(): value for name, value in event.headers.items()},
            body=routes.raw_body(),
        )
    except NoWebhook:
        raise HttpError(404, "no provider of this name takes a webhook") from None
    except BadSignature:
        raise HttpError(403, "the signature is missing or wrong") from None
    except FetchFailed:
        raise HttpError(503, "SNS did not answer; post again") from None
    # SendGrid posts thousands of events at once.
    system.runtime.each(lambda item: system.receipts.record([item]), feedback)
