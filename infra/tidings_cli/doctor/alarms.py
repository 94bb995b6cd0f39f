"""Whether an alarm would reach anyone, and whether one is firing."""

from collections.abc import Iterator
from functools import partial

from tidings_cdk.alarms import alarms_of, topic_name
from tidings_cli.doctor.findings import (
    Check,
    CheckContext,
    CheckResults,
    ok,
    problem,
    unless_missing,
    warning,
)

# DescribeAlarms takes this many names.
_NAMES_A_CALL = 100


def checks(context: CheckContext) -> Iterator[Check]:
    config = context.config
    if not (config.alarm_emails or config.alarm_topic_arn):
        yield Check("alarm-recipients", _nobody)
    if config.alarm_topic_arn:
        yield Check("alarm-topic", partial(_given_topic, context, config.alarm_topic_arn))
    if context.system:
        if config.alarm_emails:
            beside = context.system.deployment.receipts_topic_arn.rpartition(":")[0]
            yield Check("alarm-emails", partial(_emails, context, f"{beside}:{topic_name(config)}"))
        yield Check("alarms", partial(_states, context))


def _nobody() -> CheckResults:
    yield warning("Alarms reach nobody.", "Set alarm_emails or alarm_topic_arn, and deploy.")


def _subscriptions(context: CheckContext, topic: str) -> dict[str, bool]:
    """Whether each endpoint has confirmed."""
    pages = context.client("sns").get_paginator("list_subscriptions_by_topic").paginate(TopicArn=topic)
    return {
        each["Endpoint"]: each["SubscriptionArn"].startswith("arn:") for each in pages.search("Subscriptions")
    }


def _given_topic(context: CheckContext, topic: str) -> CheckResults:
    if f":sns:{context.region}:" not in topic:
        yield problem(
            f"An alarm cannot notify {topic} from {context.region}.", "Name a topic in this Region."
        )
        return
    found = unless_missing(context.client("sns").get_topic_attributes, TopicArn=topic)
    if found is None:
        yield problem(f"There is no topic {topic}.", "Create it, or correct alarm_topic_arn.")
    elif found["Attributes"].get("KmsMasterKeyId", "").endswith("alias/aws/sns"):
        yield problem(
            f"CloudWatch cannot publish to {topic}, which is under the AWS-managed key.",
            "Give it a key of your own that lets cloudwatch.amazonaws.com call kms:Decrypt and "
            "kms:GenerateDataKey*.",
        )
    elif any(_subscriptions(context, topic).values()):
        yield ok(f"{topic} has a confirmed subscriber.")
    else:
        yield warning(f"Alarms on {topic} reach nobody.", "Subscribe to it, and confirm the subscription.")


def _emails(context: CheckContext, topic: str) -> CheckResults:
    confirmed = unless_missing(partial(_subscriptions, context, topic))
    if confirmed is None:
        yield warning("alarm_emails is not deployed, so those alarms reach nobody.", "Run `cdk deploy`.")
        return
    for address in context.config.alarm_emails:
        if confirmed.get(address):
            yield ok(f"{address} gets alarms.")
        else:
            yield warning(
                f"{address} has not confirmed its subscription, and gets no alarms.",
                "Follow the link in AWS's email. For a new one, run `aws sns subscribe --protocol email "
                f"--topic-arn {topic} --notification-endpoint {address}`.",
            )


def _states(context: CheckContext) -> CheckResults:
    wanted = {f"{context.config.name}-{alarm.name}": alarm for alarm in alarms_of(context.config)}
    names, client = list(wanted), context.client("cloudwatch")
    found = [
        alarm
        for start in range(0, len(names), _NAMES_A_CALL)
        for alarm in client.describe_alarms(
            AlarmNames=names[start : start + _NAMES_A_CALL], MaxRecords=_NAMES_A_CALL
        )["MetricAlarms"]
    ]
    concerns = []
    if len(found) < len(wanted):
        concerns.append(warning(f"{len(wanted) - len(found)} alarms are not deployed.", "Run `cdk deploy`."))
    for alarm in found:
        name = alarm["AlarmName"]
        if alarm["StateValue"] == "ALARM":
            concerns.append(warning(f"{name} is ringing.", f"Follow {wanted[name].runbook}."))
        if not alarm["ActionsEnabled"]:
            enable = f"Run `aws cloudwatch enable-alarm-actions --alarm-names {name}`."
            concerns.append(warning(f"{name} is muted.", enable))
    yield from concerns or [ok(f"None of the {len(found)} alarms is ringing.")]
