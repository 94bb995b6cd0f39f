"""Campaigns on AWS. They are kept out of `System`, so that no worker pays to import them."""

from functools import partial

from tidings.adapters.campaign_files import CampaignFiles, S3Objects
from tidings.campaigns.service import Campaigns
from tidings_functions.wiring import System


def campaigns(system: System) -> Campaigns:
    return system.campaigns(CampaignFiles(S3Objects(partial(system.client, "s3"), system.deployment.bucket)))
