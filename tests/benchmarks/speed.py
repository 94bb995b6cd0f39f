"""The rows that time one worker. Tidings and its baseline take turns, so that a slow spell falls on both."""

import os
import subprocess
import sys
import time
from collections import Counter
from fractions import Fraction
from functools import reduce
from operator import add
from statistics import median
from urllib.parse import urlsplit

from tests.benchmarks.canned import LOGIN
from tests.benchmarks.result import Check, Row, shares, table
from tests.benchmarks.rig import AMPLE_RATE, SENDER, TEMPLATE, assert_sent, request_event
from tests.benchmarks.tables import LEASED
from tidings.core.channel import Channel
from tidings.templates.rendering import TemplateContext, render

_WARM_UPS = 3


def in_turns(rounds, *runs):
    """Each run's total over the rounds, once it is warm."""
    for run in runs:
        for _ in range(_WARM_UPS):
            run()
    done = [[run() for run in runs] for _ in range(rounds)]
    return [reduce(add, works) for works in zip(*done, strict=True)]


def _beside_textbook(rig, priority, rounds, *, measure, target):
    project = rig.project("ses", sender=SENDER)
    source = project.templates[TEMPLATE].template.email
    # python-liquid's own filter takes no currency code, and prints dollars.
    html = source.html.replace('currency: "USD"', "currency")
    with (
        rig.function(project, f"email-{priority.lower()}") as worker,
        rig.baseline("textbook", SENDER=SENDER, SUBJECT=source.subject, HTML=html) as textbook,
    ):
        users = rig.users(worker.size.batch)
        ours, theirs = in_turns(rounds, lambda: worker.email(users, priority), lambda: textbook.email(users))
    ratio = ours.per_second / theirs.per_second
    used = ours.records / (ours.meter[LEASED] * AMPLE_RATE)
    return Row(
        f"Emails a second from one worker, {measure} of {len(users)}",
        f"{ours.per_second:.0f} (**{ratio:.1f}×**)",
        f"{theirs.per_second:.1f}, the textbook handler",
        f"{target}× or more",
        [Check(f"Emails a second, {measure} of {len(users)}", ratio, "at least", target)],
        f"With a {measure} of {len(users)}, the worker used {used:.0%} of the send times that it leased.",
    )


def batch(rig, quick):
    return _beside_textbook(rig, "TRANSACTIONAL", 3 if quick else 30, measure="batch", target=6)


def bulk(rig, quick):
    return _beside_textbook(rig, "BULK", 1 if quick else 8, measure="bulk batch", target=10)


def cpu(rig, quick):
    project, users = rig.project("ses", sender=SENDER), rig.users(10)
    with rig.function(project, "email-transactional") as worker, rig.baseline("bare") as bare:
        messages = [send["payload"] for send in worker.email(users).sends]

        def send(threaded):
            work = bare.invoke({"messages": messages, "threaded": threaded}, len(messages))
            assert_sent(work, [user.email for user in users])
            return work

        ours, *theirs = in_turns(
            5 if quick else 40, lambda: worker.email(users), lambda: send(True), lambda: send(False)
        )
    with rig.function(project, "email-transactional", profile=True) as worker:
        (profiled,) = in_turns(2 if quick else 10, lambda: worker.email(users))
    least = min(work.cpu_each for work in theirs)
    ratio = ours.cpu_each / least
    return Row(
        "CPU per email",
        f"{ours.cpu_each * 1000:.2f} ms (**{ratio:.1f}×**)",
        f"{least * 1000:.2f} ms, a bare boto3 `send_email`",
        "4× or less",
        [Check("CPU per email", ratio, "at most", 4)],
        f"Under a profiler, a worker's CPU goes to {shares(profiled.profile)}.",
    )


def _beside_apprise(rig, scheme, rounds):
    secure, url = scheme == "smtps", rig.urls[scheme]
    project = rig.project("smtp", sender=SENDER, endpoint=url, **({"secret": "relay"} if secure else {}))
    login = "mailtos://{username}:{password}@".format(**LOGIN) if secure else "mailto://"
    theirs = f"{login}{urlsplit(url).netloc}?from=no-reply@example.com&mode={'ssl' if secure else 'insecure'}"
    # Apprise loads every trusted authority for each message, with TLS or without. Its best case has none.
    trust = {} if secure else {"SSL_CERT_FILE": os.devnull}
    users, parameters = rig.users(10), {"orderId": "ORD-123456", "amount": "100"}
    mail = render(
        project.templates[TEMPLATE].template, Channel.EMAIL, parameters, TemplateContext({}, "en", "UTC")
    )
    with (
        rig.function(project, "email-transactional") as worker,
        rig.baseline("with_apprise", URL=theirs, THREADS=str(worker.size.batch), **trust) as apprise,
    ):

        def notify():
            # Five batches at once, so that its threads seldom wait for each other.
            to = [user.email for user in users] * 5
            work = apprise.invoke({"to": to, "subject": mail.subject, "html": mail.html}, len(to))
            assert_sent(work, to)
            return work

        return in_turns(rounds, lambda: reduce(add, (worker.email(users) for _ in range(5))), notify)


def smtp(rig, quick):
    secure, plain = (_beside_apprise(rig, scheme, 1 if quick else 8) for scheme in ("smtps", "smtp"))
    ours, theirs = secure
    ratio = ours.per_second / theirs.per_second
    relays = {"TLS and a login, as in the first table": secure, "No TLS, no login and no authorities": plain}
    return Row(
        "Emails a second over SMTP, 10 at a time",
        f"{ours.per_second:.0f} (**{ratio:.1f}×**)",
        f"{theirs.per_second:.0f}, Apprise",
        "Ahead",
        [Check("Emails a second over SMTP", ratio, "above", 1)],
        table(
            ("SMTP relay", "Tidings", "Apprise"),
            *(
                (
                    name,
                    *(
                        f"{work.per_second:.0f} a second, {work.cpu_each * 1000:.1f} ms of CPU each"
                        for work in works
                    ),
                )
                for name, works in relays.items()
            ),
        ),
    )


def _calls_at(rig, rate, rounds):
    with rig.function(rig.project("ses", rate, sender=SENDER), "email-transactional") as worker:
        users = rig.users(worker.size.batch)
        (work,) = in_turns(rounds, lambda: worker.email(users))
    del work.calls["refused"]
    return Counter({name: Fraction(count, work.records) for name, count in work.calls.items()})


def calls(rig, quick):
    # A full run outlasts a worker's copy of the template, so that its renewal is counted.
    by_rate = {rate: _calls_at(rig, rate, 10 if quick else 250) for rate in (100, AMPLE_RATE)}
    most = float(max(counts.total() for counts in by_rate.values()))
    names = sorted(set().union(*by_rate.values()), key=str.lower)
    return Row(
        "AWS calls per plain delivery",
        f"**{most:.4f}**",
        "3, the floor",
        "3.3 or fewer",
        [Check("AWS calls per delivery", most, "at most", 3.3)],
        table(
            ("Calls per delivery", *names),
            *(
                (f"At a rate of {rate}", *(f"{float(counts[name]):.3f}" for name in names))
                for rate, counts in by_rate.items()
            ),
        ),
    )


def cold(rig, quick):
    project, rounds = rig.project("sns"), 2 if quick else 15
    task, users = rig.deploy(project), rig.users(rounds + 2)

    def ours(user, **options):
        started = time.time()
        with rig.function(project, "sms-critical", task=task, **options) as worker:
            work = worker.consume([request_event(user, "SMS", "CRITICAL", "OTP")])
        assert_sent(work, [user.phone])
        return work.sends[0]["at"] - started

    def theirs():
        program, started = "import time, boto3; boto3.client('sns'); print(time.time())", time.time()
        return float(subprocess.check_output([sys.executable, "-c", program], env=rig.environment)) - started

    # The first of each writes the libraries' bytecode, which the layer ships.
    _, *timings = [(ours(user), theirs()) for user in users[1:]]
    worker, bare = (median(column) for column in zip(*timings, strict=True))
    imports = Counter()
    with (task / "imports").open("w+") as trace:
        ours(users[0], stderr=trace, environment={"PYTHONPROFILEIMPORTTIME": "1"})
        trace.seek(0)
        for line in list(trace)[1:]:
            own, _, module = line.removeprefix("import time:").split("|")
            package = module.strip().partition(".")[0]
            imports["the standard library" if package in sys.stdlib_module_names else package] += (
                int(own) / 1000
            )
    return Row(
        "SMS worker's cold start, to its first send",
        f"{worker * 1000:.0f} ms (**{worker / bare:.2f}×**)",
        f"{bare * 1000:.0f} ms, boto3 and one client",
        "2.5× or less",
        [Check("Cold start", worker / bare, "at most", 2.5)],
        f"Imports take {imports.total():.0f} ms of a cold start: {shares(imports)}.",
    )
