"""`tidings cost`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from tidings.adapters.project import load_config, load_project
from tidings.channels.registry import spec_of
from tidings.config.model import Config
from tidings.core.channel import Channel
from tidings.core.parsing import FieldError, Invalid, guess_or_choices
from tidings.core.values import Priority
from tidings_cli.cost import prices
from tidings_cli.cost.figures import Figures
from tidings_cli.cost.model import Bill, added, month
from tidings_cli.cost.traffic import ENDPOINT_SECONDS, Arrival, Runs, Traffic
from tidings_cli.failures import BadUsage
from tidings_cli.options import HERE, EnvOption, JsonOption, ProjectOption
from tidings_cli.output import note, print_json, print_table, say

_PARTS = {
    "idle": "Idle stack",
    "keepWarm": "Warm workers",
    "inUse": "Metrics, keys and secrets in use",
    "receipts": "Receipts",
    "workflows": "Workflows' runs",
    "analytics": "Analytics",
}

Volume = Annotated[int, typer.Option(min=0, max=10**12, metavar="COUNT", help="Deliveries a month.")]


def cost(
    email: Volume = 0,
    sms: Volume = 0,
    push: Volume = 0,
    whatsapp: Volume = 0,
    in_app: Volume = 0,
    slack: Volume = 0,
    teams: Volume = 0,
    webhook: Volume = 0,
    receipts: Annotated[bool, typer.Option(help="Count the receipts of providers that give them.")] = True,
    priority: Annotated[
        Priority, typer.Option(case_sensitive=False, help="Whose lanes take the deliveries.")
    ] = Priority.TRANSACTIONAL,
    workflow: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=COUNT", help="Runs a month. Count their sends in the volumes too."),
    ] = None,
    endpoints: Annotated[
        int, typer.Option(min=1, max=100, help="Endpoints that a Slack, Teams or webhook delivery goes to.")
    ] = 1,
    endpoint_ms: Annotated[
        int, typer.Option(min=0, max=10_000, help="How long an endpoint takes to answer.")
    ] = round(ENDPOINT_SECONDS * 1000),
    project: ProjectOption = HERE,
    env: EnvOption = None,
    as_json: JsonOption = False,
) -> None:
    """Estimate a month's AWS bill for this project. Provider fees are not included."""
    started = _started(workflow or [])
    config = load_config(project, env)
    volumes = {
        Channel.EMAIL: email,
        Channel.SMS: sms,
        Channel.PUSH: push,
        Channel.WHATSAPP: whatsapp,
        Channel.IN_APP: in_app,
        Channel.SLACK: slack,
        Channel.TEAMS: teams,
        Channel.WEBHOOK: webhook,
    }
    workflows = load_project(project, env).workflows if started else {}
    errors = [
        FieldError(_option(channel), f"the project has no {channel} provider; add one to tidings.toml")
        for channel, count in volumes.items()
        if count and channel not in config.channels
    ]
    errors += (
        FieldError("--workflow", f'the project has no workflow "{name}"{guess_or_choices(name, workflows)}')
        for name, _ in started
        if name not in workflows
    )
    if errors:
        raise Invalid.of(errors)
    runs = [Runs([step.verb for step in workflows[name].workflow.steps], count) for name, count in started]
    traffic = Traffic(volumes, priority, receipts, runs, endpoints, endpoint_ms / 1000)
    for warning in _warnings(config, traffic):
        note(warning)
    figures = Figures.measured()
    months = {arrival: month(config, traffic, figures, arrival) for arrival in Arrival}
    if as_json:
        return print_json(
            {
                "currency": "USD",
                "volumes": volumes,
                **{arrival.value: _document(parts) for arrival, parts in months.items()},
                "notIncluded": _not_included(config),
                "prices": {"region": prices.REGION, "asOf": prices.AS_OF, "source": prices.SOURCE},
            }
        )
    rows = [
        (_PARTS.get(name) or f"{volumes[Channel(name)]:,} {name}", [each[name] for each in months.values()])
        for name in months[Arrival.EVEN]
    ]
    rows.append(("Total", [added(*each.values()) for each in months.values()]))
    print_table(
        ["A month", "Full batches", "Even traffic", "One at a time"],
        [(name, *(f"${sum(bill.values()):,.2f}".rjust(12) for bill in bills)) for name, bills in rows],
    )
    say("\nBatches fill in bursts and backlogs. Even traffic fills them only as far as its volume does.")
    say(f"Not included: {'; '.join(_not_included(config))}.")
    say(f"Prices: {prices.REGION} on {prices.AS_OF}, without the free tier; {prices.SOURCE}.")
    if not any(volumes.values()) and not workflow:
        say("Give your volumes too, such as --email 2000000 --sms 50000.")
    return None


def _option(channel: Channel) -> str:
    return f"--{channel.lower().replace('_', '-')}"


def _started(given: list[str]) -> list[tuple[str, int]]:
    """Each `--workflow`, as its name and its count."""
    found = {text: re.fullmatch("(.+)=([0-9]{1,12})", text) for text in given}
    advice = "must be a name and its runs a month, such as WELCOME=50000"
    if bad := [text for text, match in found.items() if not match]:
        raise BadUsage("tidings cost", *(FieldError("--workflow", f'"{text[:40]}" {advice}') for text in bad))
    return [(match[1], int(match[2])) for text in given if (match := found[text])]


def _warnings(config: Config, traffic: Traffic) -> Iterator[str]:
    """Volumes that can be priced, but are unlikely to be what was meant."""
    for channel, count in traffic.volumes.items():
        most = sum(each.rate for each in config.providers_of(channel)) * prices.MONTH if count else 0
        # An endpoint's rate is its own, and there may be any number of them.
        if count > most and not spec_of(channel).endpoints:
            yield f"{_option(channel)}: the rates in tidings.toml allow only {most:,.0f} a month."
    sends = sum(verbs.count("send") * count for verbs, count in traffic.runs)
    if sends > (priced := sum(traffic.volumes.values())):
        yield (
            f"--workflow: these runs have {sends:,} send steps, and only {priced:,} deliveries are priced."
            " Count what they send in the volumes, such as --email."
        )


def _document(parts: dict[str, Bill]) -> dict[str, Any]:
    whole = added(*parts.values())
    return {
        "total": round(sum(whole.values()), 2),
        "parts": {name: round(sum(bill.values()), 2) for name, bill in parts.items()},
        "charges": {charge.label: round(dollars, 2) for charge, dollars in whole.items()},
    }


def _not_included(config: Config) -> list[str]:
    return [
        "provider fees (SES, SMS and WhatsApp too), which are usually the larger part",
        "the HTTP API and WebSockets",
        "the router, retries and held messages",
        "workers' time while a backlog waits for its provider's rate",
        "user events, schedules and cold starts",
        "stored profiles and files",
        "data transfer",
        *["status events"] * config.status_events,
        *["X-Ray traces"] * config.tracing,
    ]
