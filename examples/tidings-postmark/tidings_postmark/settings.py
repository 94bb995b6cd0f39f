"""The keys of a `postmark` table in tidings.toml, and of its secret."""

from tidings.providers.api import EmailSender, ProviderSettings, SecretModel, Token


class Postmark(ProviderSettings):
    sender: EmailSender
    secret: Token
    stream: Token = "outbound"
    broadcast_stream: Token = "broadcast"  # Postmark allows marketing only on a broadcast stream.


class SendingSecret(SecretModel):
    """All that a send needs, so that a mistake in the webhook's keys does not stop the mail."""

    server_token: Token


class Secret(SendingSecret):
    webhook_username: Token | None = None
    webhook_password: Token | None = None
