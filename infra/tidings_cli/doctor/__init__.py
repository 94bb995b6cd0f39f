"""The checks behind `tidings doctor`. All are read-only."""

from collections.abc import Iterator

from tidings_cli.doctor import account, alarms, deployed, ses, sms
from tidings_cli.doctor.findings import Check, CheckContext, Finding, attempted


def examine(context: CheckContext) -> Iterator[Finding]:
    checks: list[Check] = [*account.checks(context), *deployed.checks(context)]
    # A local stack sends to the sandbox and pages nobody, so these checks do not apply to it.
    if not context.local:
        checks += [*ses.checks(context), *sms.checks(context), *alarms.checks(context)]
    for check in checks:
        yield from attempted(check)
