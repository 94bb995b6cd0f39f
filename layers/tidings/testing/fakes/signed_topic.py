"""An SNS topic in another account, which signs what it posts."""

import base64
import json
import uuid
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tidings.core.time import iso

CERTIFICATE_PATH = "/SimpleNotificationService-sandbox.pem"


class SignedTopic:
    def __init__(self, arn: str, now: Callable[[], float]) -> None:
        self._arn = arn
        self._now = now
        self._key = rsa.generate_private_key(65537, 2048)
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "sns.amazonaws.com")])
        since = datetime.fromtimestamp(now(), UTC) - timedelta(days=1)
        draft = x509.CertificateBuilder(name, name, self._key.public_key(), 1, since, since + timedelta(365))
        self.certificate = draft.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    def signed(self, message: str, **more: str) -> bytes:
        post = {
            "Type": "Notification",
            "Message": message,
            "MessageId": str(uuid.uuid4()),
            "Timestamp": iso(self._now()),
            "TopicArn": self._arn,
            **more,
        }
        text = "".join(f"{name}\n{value}\n" for name, value in sorted(post.items()))
        signature = self._key.sign(text.encode(), padding.PKCS1v15(), hashes.SHA256())
        post |= {
            "SignatureVersion": "2",
            "Signature": base64.b64encode(signature).decode(),
            "SigningCertURL": f"https://sns.{self._arn.split(':')[3]}.amazonaws.com{CERTIFICATE_PATH}",
        }
        return json.dumps(post).encode()
