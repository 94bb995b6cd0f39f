"""Finding a deployment by its name."""

from typing import Any

from botocore.exceptions import ClientError

from tidings.config.deployment import Deployment, parameter_name


class NotDeployed(LookupError):
    """No deployment has this name in this account and Region."""


def discover(ssm: Any, name: str) -> Deployment:
    try:
        reply = ssm.get_parameter(Name=parameter_name(name))
    except ClientError as error:
        if error.response["Error"]["Code"] != "ParameterNotFound":
            raise
        raise NotDeployed(
            f'no Tidings deployment is named "{name}" in this account and in {ssm.meta.region_name}; '
            "check the name, the credentials and the Region, or run `cdk deploy`"
        ) from None
    return Deployment.model_validate_json(reply["Parameter"]["Value"])
