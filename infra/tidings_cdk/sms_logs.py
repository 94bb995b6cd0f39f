"""The log groups where SNS reports SMS delivery. This module does not import CDK."""

# The CDK context key that lists the deployments that subscribe to those reports. It is opt-in, because
# the log groups belong to the whole account, may not exist, and take only two subscriptions each.
CONTEXT_KEY = "tidings:sms-logs"


def log_groups(region: str, account: str) -> dict[str, str]:
    """The groups, by the `status` of the lines that each holds."""
    successes = f"sns/{region}/{account}/DirectPublishToPhoneNumber"
    return {"SUCCESS": successes, "FAILURE": f"{successes}/Failure"}
