"""The checks behind `tidings doctor`. All are read-only."""

from collections.abc import Iterator

from tidings_cli.doctor import account, alarms, deployed, ses, sms
from tidings_cli.doctor.findings import Check, Finding, Subject, attempted


def examine(subject: Subject) -> Iterator[Finding]:
    checks: list[Check] = [*account.checks(subject), *deployed.checks(subject)]
    # A local stack sends to the sandbox and pages nobody, so these checks do not apply to it.
    if not subject.local:
        checks += [*ses.checks(subject), *sms.checks(subject), *alarms.checks(subject)]
    for check in checks:
        yield from attempted(check)
