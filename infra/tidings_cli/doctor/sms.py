"""Whether AWS will send text messages, and report on them."""

from collections.abc import Iterator
from functools import partial

from tidings.providers.specs.aws_sms import AwsSms
from tidings.providers.specs.sns import Sns
from tidings_cdk import sms_logs
from tidings_cli.doctor.findings import Check, CheckContext, CheckResults, ok, unless_missing, warning

# In dollars a month: what every account starts with.
_FIRST_LIMIT = 1
# SNS's default quota of messages a second.
_SNS_RATE = 20
_NO_RECEIPTS = "so an SMS sent through sns stays at SENT_TO_PROVIDER."


def checks(context: CheckContext) -> Iterator[Check]:
    providers = context.config.providers
    if any(isinstance(provider, Sns) for provider in providers):
        yield Check("sns-sandbox", partial(_sns_sandbox, context))
        yield Check("sns-settings", partial(_sns_settings, context))
        if context.system:
            yield Check("sns-logs", partial(_sns_logs, context))
    if any(isinstance(provider, AwsSms) for provider in providers):
        yield Check("sms-sandbox", partial(_sms_sandbox, context))
        yield Check("sms-spend", partial(_sms_spend, context))


def _sandbox(context: CheckContext, inside: bool) -> CheckResults:
    if inside:
        yield context.sandboxed(
            "The account is in the SMS sandbox, and sends only to verified numbers.",
            "Request production access in the End User Messaging SMS console.",
        )
    else:
        yield ok("The account is out of the SMS sandbox.")


def _spend(dollars: float, fix: str) -> CheckResults:
    message = f"AWS stops sending SMS once it has cost ${dollars:,g} in a month."
    yield ok(message) if dollars > _FIRST_LIMIT else warning(message, fix)


def _sns_sandbox(context: CheckContext) -> CheckResults:
    yield from _sandbox(context, context.client("sns").get_sms_sandbox_account_status()["IsInSandbox"])


def _sns_settings(context: CheckContext) -> CheckResults:
    settings = context.client("sns").get_sms_attributes().get("attributes", {})
    yield from _spend(
        float(settings.get("MonthlySpendLimit") or _FIRST_LIMIT),
        "Raise the SMS spend quota in Service Quotas, then run "
        "`aws sns set-sms-attributes --attributes MonthlySpendLimit=DOLLARS`.",
    )
    rate = sum(provider.rate for provider in context.config.providers if isinstance(provider, Sns))
    if rate > _SNS_RATE:
        yield warning(
            f"The config sends up to {rate:g} SMS a second through SNS, whose default quota is {_SNS_RATE}.",
            "Lower rate, unless AWS has raised that quota for you.",
        )
    fix = "Turn on delivery status logging at 100%, as docs/providers.md#sns says."
    if not settings.get("DeliveryStatusIAMRole"):
        yield warning(f"SNS does not log SMS deliveries, {_NO_RECEIPTS}", fix)
    elif (share := settings.get("DeliveryStatusSuccessSamplingRate") or "0") != "100":
        yield warning(f"SNS logs {share}% of delivered SMS, and the others never show as DELIVERED.", fix)
    else:
        yield ok("SNS logs every SMS delivery.")


def _sns_logs(context: CheckContext) -> CheckResults:
    name = context.config.name
    subscribe = f'"{name}" to the list "{sms_logs.CONTEXT_KEY}" in the context of cdk.json, and deploy.'
    for group in sms_logs.log_groups(context.region, context.account).values():
        found = unless_missing(context.client("logs").describe_subscription_filters, logGroupName=group)
        if found is None:
            create = f"Run `aws logs create-log-group --log-group-name {group}`, then add {subscribe}"
            yield warning(f"There is no log group {group}, {_NO_RECEIPTS}", create)
        elif any(
            each["destinationArn"].endswith(f":function:{name}-sms-logs")
            for each in found["subscriptionFilters"]
        ):
            yield ok(f"Tidings reads {group}.")
        else:
            yield warning(f"Tidings does not read {group}, {_NO_RECEIPTS}", f"Add {subscribe}")


def _sms_sandbox(context: CheckContext) -> CheckResults:
    attributes = context.client("pinpoint-sms-voice-v2").describe_account_attributes()
    tiers = [
        each["Value"] for each in attributes.get("AccountAttributes", []) if each["Name"] == "ACCOUNT_TIER"
    ]
    for tier in tiers:
        yield from _sandbox(context, tier.upper() == "SANDBOX")


def _sms_spend(context: CheckContext) -> CheckResults:
    for limit in context.client("pinpoint-sms-voice-v2").describe_spend_limits().get("SpendLimits", []):
        if limit["Name"] == "TEXT_MESSAGE_MONTHLY_SPEND_LIMIT":
            yield from _spend(
                limit["EnforcedLimit"],
                f"Run `aws pinpoint-sms-voice-v2 set-text-message-spend-limit-override --monthly-limit "
                f"DOLLARS`. Above ${limit['MaxLimit']:,}, first raise the quota in Service Quotas.",
            )
