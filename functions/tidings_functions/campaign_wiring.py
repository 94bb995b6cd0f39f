"""Builds the campaign service on AWS. It is kept out of `System`, so that workers do not import it."""

from functools import partial

from tidings.adapters.campaign_files import CampaignFiles, S3Objects
from tidings.campaigns.service import Campaigns
from tidings_functions.wiring import System


def campaigns(system: System) -> Campaigns:
    return system.campaigns(CampaignFiles(S3Objects(partial(system.client, "s3"), system.deployment.bucket)))
