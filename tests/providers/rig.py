"""Every real provider against its sandbox, with the receipts read back by the real parsers."""

import time
from contextlib import ExitStack

from tests.support.memory import MemoryStore
from tidings.adapters.runtime import SystemRuntime
from tidings.adapters.secrets import SecretUnavailable
from tidings.channels.email import EmailContent
from tidings.channels.message import Message
from tidings.channels.push import PushContent
from tidings.channels.sms import SmsContent
from tidings.channels.whatsapp import WhatsAppContent
from tidings.config.deployment import Deployment
from tidings.config.model import Config
from tidings.core.channel import Channel
from tidings.core.values import Priority
from tidings.providers import feedback, registry
from tidings.providers.context import Context
from tidings.testing.http import Reply, serve_http1
from tidings.testing.listener import Listener
from tidings.testing.sandbox import Sandbox

SENDER = "Shop <no-reply@example.com>"
TOPIC = "arn:aws:sns:eu-west-1:222222222222:mail-events"
OF_TYPE = {
    "ses": {"sender": SENDER},
    "sendgrid": {"sender": SENDER, "secret": "sendgrid"},
    "smtp": {"sender": SENDER, "secret": "smtp", "endpoint": "smtp://127.0.0.1"},
    "sns": {},
    "aws_sms": {},
    "twilio": {"sender": "+12025550100", "secret": "twilio"},
    "apns": {"bundle_id": "com.example.shop", "secret": "apns"},
    "fcm": {"secret": "fcm"},
    "pinpoint": {"application_id": "app1"},
    "whatsapp": {"sender": "phone-number-id-0123"},
}
ELSEWHERE = {
    "name": "ses-elsewhere",
    "type": "ses",
    "rate": 10,
    "sender": SENDER,
    "region": "eu-west-1",
    "role_arn": "arn:aws:iam::222222222222:role/mail",
    "topic_arns": [TOPIC],
}
CONFIG = Config.parse(
    {"providers": [*({"name": k, "type": k, "rate": 10, **more} for k, more in OF_TYPE.items()), ELSEWHERE]}
)
TEXT = "O'Dell & <Co>: Привет, Zoë"
EXAMPLES = {
    Channel.EMAIL: ("ana+bills@example.com", EmailContent("Your order", TEXT, "<p>Thanks</p>")),
    Channel.SMS: ("+12025550143", SmsContent(TEXT)),
    Channel.PUSH: ("ab" * 32, PushContent("Your order", TEXT)),
    Channel.WHATSAPP: ("+12025550143", WhatsAppContent("order", "pt-BR", (TEXT,))),
}


def settings(name, **changes):
    return CONFIG.provider(name).model_copy(update=changes)


def message(name, **changes):
    address, content = EXAMPLES[CONFIG.provider(name).channel]
    now = time.time()
    parts = {"ref": "ref-1", "notification_id": "NOTI-1", "address": address, "content": content}
    parts |= {"priority": Priority.TRANSACTIONAL, "created_at": now, "expires_at": now + 600}
    return Message(**parts | changes)


def context(secrets, api_url="https://api.example.com", *, runtime=None, store=None):
    def secret(secret_id):
        if secret_id not in secrets:
            raise SecretUnavailable(secret_id)
        return secrets[secret_id]

    deployment = Deployment(
        name="test",
        event_bus="test",
        event_bus_arn="arn:aws:events:us-east-1:111111111111:event-bus/test",
        api_url=api_url,
        tables={},
        bucket="test",
        queue_prefix="",
        queues=(),
        signing_secret="signing",
        receipts_topic_arn="arn:aws:sns:us-east-1:111111111111:receipts",
        ses_configuration_set="our-mail",
        sms_configuration_set="our-sms",
    )
    return Context(deployment, secret, store or MemoryStore(), runtime or SystemRuntime())


class Rig(ExitStack):
    def __enter__(self):
        self.sandbox = self.enter_context(Sandbox(CONFIG.providers))
        api = Listener(lambda peer: serve_http1(peer, self._webhook))
        api.listen()
        self.callback(api.close)
        self.api_url = f"http://127.0.0.1:{api.port}/stage"
        self.sandbox.connect(api_url=self.api_url, publish=self._queue, publish_sms_log=self._queue)
        return self

    def reset(self):
        self.sandbox.clear()
        # Off unless a test asks, so that none waits for another's.
        for provider in CONFIG.providers:
            self.sandbox.receipts(provider.name, "off")
        self.secrets = self.sandbox.secrets()
        self.context = context(self.secrets, self.api_url)
        self.feedback, self.posts = [], []

    def settings(self, name, **changes):
        return settings(name, **{"endpoint": self.sandbox.endpoint(name), **changes})

    def build(self, name, **changes):
        return registry.build(self.settings(name, **changes), self.context)

    def deliver(self, name, **changes):
        """Sends one message, and gives it as the provider received it."""
        outcome = self.build(name).send(message(name, **changes))
        assert self.sandbox.received(name), outcome
        return self.sandbox.received(name)[-1]

    def _queue(self, body):
        self.feedback += feedback.from_queue(body, CONFIG)

    def _webhook(self, request):
        path, _, query = request.path.partition("?")
        post = {"query": query, "headers": request.headers, "body": request.body}
        self.posts.append(post)
        try:
            self.feedback += feedback.from_webhook(self.settings(path.split("/")[-1]), self.context, **post)
        except feedback.BadSignature:
            return Reply(403)
        return Reply(200)
