"""`ProviderSpec`: all that the rest of Tidings knows about a type of provider."""

import builtins
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tidings.channels.receipt import Feedback
from tidings.config import provider_discovery
from tidings.config.providers import ProviderType
from tidings.delivery.ports import Provider
from tidings.providers.context import Context
from tidings.providers.webhook import Post

if TYPE_CHECKING:
    from tidings.providers.credentials import SecretModel


@dataclass(frozen=True)
class Grant:
    """An IAM statement. `{partition}`, `{region}` and `{account}` in a resource stand for the stack's."""

    actions: tuple[str, ...]
    resources: tuple[str, ...] = ("*",)
    all_except: bool = False  # Allows every resource but these.

    def __post_init__(self) -> None:
        for part in (self.actions, self.resources):
            if isinstance(part, str) or not part:
                raise TypeError("a Grant's actions and resources must each be a tuple of one or more strings")


def own_arn(service: str, resource: str, *, region: str | None = None) -> str:
    """For a `Grant`: the ARN of something in the stack's account."""
    return f"arn:{{partition}}:{service}:{region or '{region}'}:{{account}}:{resource}"


@dataclass(frozen=True, kw_only=True)
class ProviderSpec(ProviderType):
    """Every function imports the spec of every configured provider, so a spec's module should be light.

    A field that takes `str` can be given as "module:name", which is imported only where it is used.
    """

    # Makes the provider from its settings, once in each process.
    build: Callable[[Any, Context], Provider] | str
    # The model of the secret that the settings' `secret` names. The channel's workers may read that secret.
    secret: "builtins.type[SecretModel] | str | None" = None
    # From its settings, what else a worker needs from IAM.
    grants: Callable[[Any], Sequence[Grant]] = lambda _: ()

    # Authenticates and reads a post to /webhooks/<name>. The public function may then read the secret too.
    read_post: Callable[[Any, Context, Post], list[Feedback]] | str | None = None
    # Reads a message from the receipts queue, parsed if it is JSON. Gives None for another provider's.
    read_event: Callable[[Any], list[Feedback] | None] | str | None = None
    # The AWS service, such as "ses", that may put those messages on the receipts topic.
    publisher: str | None = None

    # Its `FakeProvider`, as "module:name". `tidings dev` and the conformance suite send to it.
    fake: str | None = None
    external: bool = True  # False if it calls nothing outside the deployment, and so needs no fake.

    def check_imports(self) -> None:
        for part in (self.build, self.secret, self.read_post, self.read_event, self.fake):
            if isinstance(part, str):
                provider_discovery.load(self.type, part)
