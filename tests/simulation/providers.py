"""A provider that tells the audit what it really did, whatever it answers."""

from tidings.channels.outcome import Accepted, Rejected, Throttled, Unavailable, Unknown
from tidings.channels.receipt import Receipt, ReceiptStatus
from tidings.config.providers import Tracking

# Each answer, and whether the message went out.
_TROUBLES = [
    (Unknown("timeout"), True),
    (Unknown("timeout"), True),
    (Unknown("500"), False),
    (Unavailable("503"), False),
    (Unavailable("503"), False),
    (Throttled("429"), False),
    (Throttled("429", retry_after=2), False),
    (Throttled("429", retry_after=1200, provider_wide=False), False),
    (Rejected("400"), False),
]
_STORIES = [
    [ReceiptStatus.DELIVERED],
    [ReceiptStatus.DELIVERED],
    [ReceiptStatus.SENT, ReceiptStatus.DELIVERED],
    [ReceiptStatus.SENT, ReceiptStatus.UNDELIVERED],
    [ReceiptStatus.UNDELIVERED, ReceiptStatus.DELIVERED],
    [],
]
# The first comes before the send returns, and the last after `receipt_wait`.
_RECEIPT_DELAYS = [0, 0.5, 3, 20, 119, 400]


class SimulatedProvider:
    def __init__(self, settings, clock, faults, audit, report):
        self._settings = settings
        self._clock = clock
        self._faults = faults
        self._audit = audit
        self._report = report
        self.times = []
        self.down_until = 0.0
        self.out_of_reach = set()  # Notifications that it cannot take, until an operator mends that.

    def send(self, message):
        clock = self._clock
        # No code can guard the instant between its last look at the clock and its request leaving.
        self._faults.edge("before a send", may_freeze=False)
        message_id = clock.token()
        self.times.append(clock.time)
        outcome, taken = self._answer(message, message_id)
        self._audit.called(self._settings, message, outcome, taken=taken)
        if taken:
            self._send_receipts(message, message_id)
        self._faults.edge("after a send")
        clock.sleep(
            self._settings.timeout if outcome == Unknown("timeout") else clock.dice.uniform(0.03, 0.3)
        )
        return outcome

    def _answer(self, message, message_id):
        if self._clock.time < self.down_until:
            return Unavailable("refused"), False
        if message.notification_id in self.out_of_reach:
            return Unavailable("no route", provider_wide=False), False
        if self._faults.happens("provider_trouble"):
            return self._clock.dice.choice(_TROUBLES)
        return Accepted(message_id), True

    def _send_receipts(self, message, message_id):
        tracking, dice = self._settings.tracking, self._clock.dice
        if tracking not in (Tracking.OUR_ID, Tracking.THEIR_ID):
            return
        ref = message.ref if tracking is Tracking.OUR_ID else None
        for report in dice.choice(_STORIES):
            receipt = Receipt(self._settings.channel, report, report, ref=ref, message_id=message_id)
            for _ in range(1 + self._faults.happens("duplicate")):
                self._report(receipt, dice.choice(_RECEIPT_DELAYS))
