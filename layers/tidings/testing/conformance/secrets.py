"""A secret can be missing, wrong or rotated, and is never quoted."""

import json

import pytest

from tidings.channels.outcome import Accepted, Unavailable
from tidings.core.parsing import Invalid
from tidings.providers import registry
from tidings.testing.conformance.base import Suite
from tidings.testing.harness import ProviderHarness


class Secrets(Suite):
    def test_a_missing_or_malformed_secret_is_picked_up_once_fixed(
        self, harness: ProviderHarness, name: str, secret_id: str
    ) -> None:
        good = harness.secrets.pop(secret_id)
        provider = harness.build(name)

        assert provider.send(harness.message(name)) == Unavailable("secret_unavailable")
        for bad in ("", "hunter2", "[]", "{}"):
            harness.secrets[secret_id] = bad
            assert provider.send(harness.message(name)) == Unavailable("secret_malformed")
        harness.secrets[secret_id] = good
        assert isinstance(provider.send(harness.message(name)), Accepted)

    def test_wrong_credentials_blame_no_recipient_and_a_rotation_fixes_them(
        self, harness: ProviderHarness, name: str, secret_id: str
    ) -> None:
        good = harness.secrets[secret_id]
        assert self.credential in json.loads(good), "set `credential` to a key of the secret"
        harness.secrets[secret_id] = json.dumps(json.loads(good) | {self.credential: "wrong"})
        provider = harness.build(name)

        assert isinstance(provider.send(harness.message(name)), Unavailable)
        assert not harness.sandbox.received(name)
        harness.secrets[secret_id] = good
        assert isinstance(provider.send(harness.message(name)), Accepted)

    def test_a_secret_is_checked_without_being_quoted(
        self, harness: ProviderHarness, name: str, secret_id: str
    ) -> None:
        settings, secret = harness.settings(name), json.loads(harness.secrets[secret_id])
        registry.check_secret(settings, "\ufeff" + json.dumps(secret, indent=2).replace("\n", "\r\n"))

        for key in secret.keys() - set(self.free_text):
            with pytest.raises(Invalid, match=key) as refusal:
                registry.check_secret(settings, json.dumps(secret | {key: "hunter2 é"}))
            assert "hunter2" not in str(refusal.value)
