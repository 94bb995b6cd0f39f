"""An SES client that acts as a role in another account."""

from typing import Any

import botocore.session
from botocore.exceptions import BotoCoreError, ClientError

from tidings.channels.outcome import Unavailable
from tidings.core.ports import Runtime
from tidings.core.time import MINUTE
from tidings.providers.aws_call import sending_client, watched
from tidings.providers.specs.ses import Ses

# With role chaining, a session lasts an hour.
_RENEW_AFTER = 45 * MINUTE


class AssumedRole:
    def __init__(self, settings: Ses, like: Any, runtime: Runtime) -> None:
        self._role_arn = settings.role_arn
        self._like = like.meta
        self._runtime = runtime
        self._sts = sending_client("sts", settings, runtime, settings.region)
        self._session = botocore.session.get_session()
        self._lock = runtime.lock()
        self._held: tuple[float, Any] = (0, None)
        self.client()

    def client(self) -> Any:
        """The client, or `Unavailable`."""
        now = self._runtime.now()
        if now < self._held[0]:
            return self._held[1]
        try:
            keys = self._sts.assume_role(RoleArn=self._role_arn, RoleSessionName="tidings")["Credentials"]
        except (BotoCoreError, ClientError):
            return Unavailable("role_not_assumed")
        with self._lock:
            if now >= self._held[0]:
                client = self._session.create_client(
                    "sesv2",
                    region_name=self._like.region_name,
                    endpoint_url=self._like.endpoint_url,
                    config=self._like.config,
                    aws_access_key_id=keys["AccessKeyId"],
                    aws_secret_access_key=keys["SecretAccessKey"],
                    aws_session_token=keys["SessionToken"],
                )
                self._held = (now + _RENEW_AFTER, watched(client, self._runtime))
        return self._held[1]
