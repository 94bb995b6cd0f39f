import base64
import email
import email.policy
import json

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.providers.rig import SENDER, message
from tests.support.samples import sample
from tidings.channels.email import EmailContent
from tidings.channels.message import File
from tidings.channels.outcome import Accepted, Rejected, Unavailable
from tidings.config.model import Config
from tidings.core.parsing import Invalid
from tidings.providers.mail import compose, one_line
from tidings.providers.mime import raw_message

every = pytest.mark.parametrize("name", ["ses", "sendgrid", "smtp"])
PDF = File("fatura ñ.pdf", "application/pdf", bytes(range(256)))


def parsed(raw):
    return email.message_from_string(raw, policy=email.policy.default)


@every
@pytest.mark.parametrize("written", ["Birch, Ltd", '"Birch, Ltd"', "Берёза, Ltd"])
def test_a_sender_with_a_comma_is_one_sender(rig, name, written):
    got = rig.deliver(name, sender=f"{written} <hi@example.com>", reply_to="help@example.com")

    [sender] = parsed(f"From: {got.headers['from']}\n\n")["from"].addresses
    assert (sender.display_name, sender.addr_spec) == (written.strip('"'), "hi@example.com")
    assert got.headers["reply-to"] == "help@example.com"


@every
def test_a_line_break_in_a_subject_adds_no_header(rig, name):
    got = rig.deliver(name, content=EmailContent("Hi\r\nBcc: x@example.net", "Text"))

    assert got.subject == "Hi Bcc: x@example.net"
    assert "bcc" not in got.headers


@every
def test_a_line_break_in_an_address_is_never_sent(rig, name):
    provider = rig.build(name)

    assert isinstance(
        provider.send(message(name, address="a@example.com>\r\nRCPT TO:<b@example.com")), Rejected
    )
    assert isinstance(
        provider.send(message(name, reply_to="a@example.com\r\nBcc: b@example.com")), Unavailable
    )
    assert not rig.sandbox.calls(name)


@every
def test_domains_go_as_punycode(rig, name):
    got = rig.deliver(name, address="info@bücher.example", sender="shop@bücher.example")

    assert got.address == "info@xn--bcher-kva.example"
    assert got.headers["from"] == "shop@xn--bcher-kva.example"


@every
def test_a_long_unsubscribe_url_stays_literal(rig, name):
    url = "https://api.example.com/unsubscribe/".ljust(150, "x")

    got = rig.deliver(name, marketing=True, unsubscribe_url=url)

    assert got.headers["list-unsubscribe"] == f"<{url}>"
    assert got.headers["list-unsubscribe-post"] == "List-Unsubscribe=One-Click"
    assert "list-unsubscribe" not in rig.deliver(name).headers


@every
def test_an_attachment_keeps_its_name_and_bytes(rig, name):
    got = rig.deliver(name, attachments=(PDF,))

    if name == "smtp":
        data = next(parsed(got.payload).iter_attachments()).get_content()
    elif name == "ses":
        data = base64.b64decode(got.payload["Content"]["Simple"]["Attachments"][0]["RawContent"])
    else:
        data = base64.b64decode(got.payload["attachments"][0]["content"])
    assert (got.attachments, data, got.html) == ((PDF.filename,), PDF.data, "<p>Thanks</p>")


@given(st.text(max_size=40) | st.sampled_from(["=?utf-8?q?x?=", "a" * 2000, "Привет " * 40]), st.text())
def test_any_text_makes_an_ascii_message_that_decodes_to_the_same_text(subject, text):
    mail = compose(message("smtp", content=EmailContent(subject, text)), SENDER)

    raw = raw_message(mail, "id@example.com", 0)

    assert max(map(len, raw.split(b"\r\n"))) <= 998
    assert b"\n" not in raw.replace(b"\r\n", b"")
    back = email.message_from_bytes(raw.decode("ascii").encode(), policy=email.policy.default)
    assert (back["subject"] or "", back.get_content()) == (one_line(subject), text)


def test_the_sendgrid_request_fits_its_published_schema(rig):
    spec = json.loads(sample("sendgrid/openapi-mail-send.json").read_text())
    schema = spec["components"]["requestBodies"]["PostMailSend"]["content"]["application/json"]["schema"]

    got = rig.deliver(
        "sendgrid", attachments=(PDF,), reply_to=SENDER, unsubscribe_url="https://example.com/u"
    )

    jsonschema_rs.validate({**schema, "components": spec["components"]}, got.payload)


def test_ses_uses_the_deployments_configuration_set_only_where_it_exists(rig):
    assert rig.deliver("ses").payload["ConfigurationSetName"] == "our-mail"
    assert "ConfigurationSetName" not in rig.deliver("ses-elsewhere").payload

    outcome = rig.build("ses-elsewhere", configuration_set="theirs").send(message("ses"))

    assert isinstance(outcome, Accepted)
    assert rig.sandbox.received("ses-elsewhere")[-1].payload["ConfigurationSetName"] == "theirs"


@pytest.mark.parametrize(
    ("provider", "field"),
    [
        ({"type": "ses", "sender": "Shop"}, "sender"),
        ({"type": "ses", "sender": "a@example.com, b@example.com"}, "sender"),
        ({"type": "ses", "sender": "A <a@example.com>, B <b@example.com>"}, "sender"),
        ({"type": "ses", "sender": "Shop\nBcc: x <a@example.com>"}, "sender"),
        ({"type": "ses", "sender": SENDER, "topic_arns": ["mail-events"]}, "topic_arns"),
        ({"type": "smtp", "sender": SENDER}, "endpoint"),
        ({"type": "smtp", "sender": SENDER, "endpoint": "smtp://me:hunter2@example.com"}, "endpoint"),
        ({"type": "smtp", "sender": SENDER, "endpoint": "smtp://example.com:70000"}, "endpoint"),
        ({"type": "twilio", "sender": "(202) 555-0100", "secret": "s"}, "sender"),
        ({"type": "sns", "sender": "A name too long to be an id"}, "sender"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_in_the_config(provider, field):
    with pytest.raises(Invalid, match=field):
        Config.parse({"providers": [{"name": "one", "rate": 1, **provider}]})
