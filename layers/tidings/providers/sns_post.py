"""Reads an SNS post, after verifying that it comes from a topic that the config names."""

import base64
import re
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import certifi
import urllib3
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tidings.providers import fields
from tidings.providers.specs.ses import Ses
from tidings.providers.webhook import BadSignature, Fetch, FetchFailed, Post

_CONFIRMATION = ("Message", "MessageId", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type")
_SIGNED = {
    "Notification": ("Message", "MessageId", "Subject", "Timestamp", "TopicArn", "Type"),
    "SubscriptionConfirmation": _CONFIRMATION,
    "UnsubscribeConfirmation": _CONFIRMATION,
}
_HASHES = {"1": hashes.SHA1(), "2": hashes.SHA256()}


def opened(post: Post, settings: Ses, now: float) -> str | None:
    """The message in a notification, or None for a post about the subscription itself."""
    envelope = fields.parsed(post.body)
    kind, topic = fields.text(envelope, "Type"), fields.text(envelope, "TopicArn")
    # Anyone can have SNS sign a post, from a topic of their own.
    if kind not in _SIGNED or topic not in settings.topic_arns:
        raise BadSignature
    _, partition, _, region, *_ = topic.split(":")
    sns = f"https://sns.{region}.amazonaws.com{'.cn' if partition == 'aws-cn' else ''}"
    url = fields.text(envelope, "SigningCertURL") or fields.text(envelope, "SigningCertUrl")
    path = re.fullmatch(re.escape(sns) + r"(/SimpleNotificationService-[A-Za-z0-9]{1,64}\.pem)", url)
    if not path:
        raise BadSignature
    fetch = post.fetch or _get
    # If the provider has an endpoint, these calls go there too.
    host = (settings.endpoint or sns).rstrip("/")
    _verify(envelope, _SIGNED[kind], _certificate(fetch, host + path[1]), now)
    if kind == "SubscriptionConfirmation":
        # Made from the checked parts: the post's own SubscribeURL is never followed.
        query = {"Action": "ConfirmSubscription", "TopicArn": topic, "Token": fields.text(envelope, "Token")}
        fetch(f"{host}/?{urlencode(query)}")
    return fields.text(envelope, "Message") if kind == "Notification" else None


def _verify(envelope: Any, names: tuple[str, ...], certificate: x509.Certificate, now: float) -> None:
    key, algorithm = certificate.public_key(), _HASHES.get(fields.text(envelope, "SignatureVersion"))
    valid = certificate.not_valid_before_utc.timestamp() <= now <= certificate.not_valid_after_utc.timestamp()
    if not valid or not algorithm or not isinstance(key, rsa.RSAPublicKey):
        raise BadSignature
    signed = "".join(f"{name}\n{envelope[name]}\n" for name in names if envelope.get(name) is not None)
    try:
        signature = base64.b64decode(fields.text(envelope, "Signature"))
        key.verify(signature, signed.encode(), padding.PKCS1v15(), algorithm)
    except (InvalidSignature, ValueError):
        raise BadSignature from None


@lru_cache(maxsize=16)
def _certificate(fetch: Fetch, url: str) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(fetch(url))
    except ValueError:
        raise BadSignature from None


def _get(url: str) -> bytes:
    try:
        # With retries off, a redirect is not followed either.
        with urllib3.PoolManager(ca_certs=certifi.where(), retries=False, timeout=2) as pool:
            response = pool.request("GET", url)
    except urllib3.exceptions.HTTPError as error:
        raise FetchFailed(f"SNS did not answer: {type(error).__name__}") from None
    if response.status >= 500 or response.status == 429:
        raise FetchFailed(f"SNS answered {response.status}")
    if response.status != 200:
        raise BadSignature
    return response.data
