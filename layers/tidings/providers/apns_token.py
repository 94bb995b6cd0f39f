"""The one APNs provider token that all workers share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import BeforeValidator

from tidings.channels.outcome import Unavailable
from tidings.core.impersonal import impersonal
from tidings.core.repository import Repository
from tidings.core.store import Key, StoreError, Table
from tidings.core.time import MINUTE
from tidings.core.values import hashed
from tidings.providers.context import Context
from tidings.providers.credentials import SecretModel, Token, private_key

# Apple refuses a token that is renewed within 20 minutes, or is older than 60.
_EARLIEST = 20 * MINUTE
_RENEW_AFTER = 40 * MINUTE
_LATEST = 55 * MINUTE


def _p8(pem: object) -> ec.EllipticCurvePrivateKey:
    key = private_key(pem)
    if not isinstance(key, ec.EllipticCurvePrivateKey) or not isinstance(key.curve, ec.SECP256R1):
        raise ValueError("must be the text of the .p8 file from Apple, which holds a P-256 key")
    return key


class Secret(SecretModel):
    team_id: Token
    key_id: Token
    private_key: Annotated[ec.EllipticCurvePrivateKey, BeforeValidator(_p8)]

    @cached_property
    def signer(self) -> str:
        """A fingerprint that changes when any part of the secret does, even under the same key id."""
        return hashed(self.team_id, self.key_id, str(self.private_key.public_key().public_numbers().x))


@impersonal("it is the deployment's own credential")
@dataclass(frozen=True)
class ProviderToken:
    jwt: str
    issued_at: float
    signer: str


class SharedToken:
    def __init__(self, context: Context) -> None:
        self._runtime = context.runtime
        self._tokens = Repository(
            context.store, context.runtime, ProviderToken, expires=lambda token: token.issued_at + 60 * MINUTE
        )
        self._held: ProviderToken | None = None
        self._refused: str | None = None

    def current(self, secret: Secret) -> str | Unavailable:
        now, held = self._runtime.now(), self._held

        def serves(token: ProviderToken, longest: float) -> bool:
            longest = _EARLIEST if token.jwt == self._refused else longest
            return token.signer == secret.signer and now - token.issued_at < longest

        def renewed(stored: ProviderToken | None) -> ProviderToken:
            if stored and serves(stored, _RENEW_AFTER):
                return stored
            claims = {"iss": secret.team_id, "iat": int(now)}
            signed = jwt.encode(claims, secret.private_key, "ES256", {"kid": secret.key_id})
            return ProviderToken(signed, now, secret.signer)

        if held and serves(held, _RENEW_AFTER):
            return held.jwt
        try:
            shared = self._tokens.change(Key(Table.CONTROL, f"apns#{secret.key_id}"), renewed).value
        except StoreError:
            return held.jwt if held and serves(held, _LATEST) else Unavailable("token_store_unavailable")
        assert shared
        self._held = shared
        return shared.jwt

    def expired(self, token: str) -> None:
        """Marks a token that Apple reported as expired, to be renewed as soon as Apple allows."""
        self._refused = token
