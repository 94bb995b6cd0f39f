"""The built-in providers pass the suite that any provider must."""

import subprocess
import sys

from tests.providers.rig import TABLES
from tidings.config import provider_discovery
from tidings.testing import ProviderConformance


class TestSes(ProviderConformance):
    table = TABLES["ses"]


class TestSesElsewhere(ProviderConformance):
    table = TABLES["ses-elsewhere"]
    signature_in_body = True


class TestSendgrid(ProviderConformance):
    table = TABLES["sendgrid"]


class TestSmtp(ProviderConformance):
    table = TABLES["smtp"]
    credential = "password"
    over_http = False
    rejection_is_final = True


class TestSns(ProviderConformance):
    table = TABLES["sns"]
    carries_ref = False


class TestAwsSms(ProviderConformance):
    table = TABLES["aws_sms"]


class TestTwilio(ProviderConformance):
    table = TABLES["twilio"]
    credential = "authToken"
    rejection_is_final = True


class TestApns(ProviderConformance):
    table = TABLES["apns"]
    credential = "teamId"


class TestFcm(ProviderConformance):
    table = TABLES["fcm"]
    credential = "client_email"
    free_text = ("type", "private_key_id")


class TestPinpoint(ProviderConformance):
    table = TABLES["pinpoint"]


class TestWhatsapp(ProviderConformance):
    table = TABLES["whatsapp"]
    same_id_in_receipts = False  # Meta's id is not the one that AWS answers with.


def test_every_type_is_in_this_suite():
    suites = [suite for suite in ProviderConformance.__subclasses__() if suite.__module__ == __name__]

    assert set(provider_discovery.built_in_and([])) - {"inbox"} == {suite.table["type"] for suite in suites}


def test_building_one_provider_imports_no_other():
    code = "import sys, tidings.providers.registry, tidings.providers.ses; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not loaded & {"httpx", "jwt", "smtplib", "email_validator", "tidings.providers.sns"}
