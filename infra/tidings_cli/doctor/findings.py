"""The inputs and results of a check."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, NamedTuple

from botocore.exceptions import BotoCoreError, ClientError

from tidings.config.model import Config
from tidings.core.store import StoreError
from tidings.providers.specs.ses import Ses
from tidings_cli.failures import DENIED
from tidings_functions.wiring import System


class Level(StrEnum):
    OK = auto()
    WARNING = auto()
    PROBLEM = auto()  # A deploy or a send would fail.
    UNCHECKED = auto()


class CheckResult(NamedTuple):
    level: Level
    message: str
    mend: str | None = None


class Finding(NamedTuple):
    check: str
    level: Level
    message: str
    mend: str | None


CheckResults = Iterator[CheckResult]


class Check(NamedTuple):
    name: str
    run: Callable[[], CheckResults]


@dataclass(frozen=True)
class CheckContext:
    config: Config
    account: str
    region: str
    client: Callable[[str], Any]
    # SES may be in another Region or account.
    ses_client: Callable[[Ses], Any]
    system: System | None  # None before a first deploy.
    local: bool = False

    def sandboxed(self, message: str, mend: str) -> CheckResult:
        # With `allow_recipients`, each recipient can be verified, so being in AWS's sandbox is workable.
        return (problem if self.config.allow_recipients is None else warning)(message, mend)


def ok(message: str) -> CheckResult:
    return CheckResult(Level.OK, message)


def warning(message: str, mend: str) -> CheckResult:
    return CheckResult(Level.WARNING, message, mend)


def problem(message: str, mend: str) -> CheckResult:
    return CheckResult(Level.PROBLEM, message, mend)


def unless_missing(call: Callable[..., Any], **parameters: Any) -> Any:
    """AWS's answer, or None if what was asked for does not exist."""
    try:
        return call(**parameters)
    except ClientError as error:
        code = error.response["Error"].get("Code", "")
        if "NotFound" in code or code in ("404", "NoSuchBucket"):
            return None
        raise


def attempted(check: Check) -> Iterator[Finding]:
    """Runs a check. An AWS error is reported as UNCHECKED, so that the other checks still run."""
    try:
        for verdict in check.run():
            yield Finding(check.name, *verdict)
    except (ClientError, BotoCoreError, StoreError) as error:
        yield Finding(check.name, *_unchecked(error))


def _unchecked(error: BaseException) -> CheckResult:
    if isinstance(error, StoreError):
        error = error.__cause__ or error
    if isinstance(error, ClientError):
        code = error.response["Error"].get("Code", "")
        if code == "403" or any(word in code for word in DENIED):
            return CheckResult(
                Level.UNCHECKED,
                f"Your credentials do not allow {error.operation_name}.",
                "Run this again with credentials that do, such as those that deploy.",
            )
    return CheckResult(
        Level.UNCHECKED, str(error), "Run this again; the service may be absent from this Region."
    )
