"""Records that cannot be read, and a provider's code that raises. Each may hurt only its own request.

The other checks see to that: every other request must still be sent, and on a good day stay out of the DLQs.
"""

import json
from dataclasses import replace

from tests.simulation.feature import Feature
from tidings.core.time import HOUR, MINUTE
from tidings.notifications.repository import delivery_key
from tidings.notifications.request import REQUESTED
from tidings.users.repository import profile_key


class BadRecords(Feature):
    name = "bad record"
    share = 0.03

    def prepare(self, seconds):
        self._profiles = []
        self._jobs = set()
        for number in range(2):
            self.episode.after(self.dice.random() * seconds, self._send_malformed, f"malformed-{number}")

    def _send_malformed(self, name):
        self.episode.malformed.add(name)
        to = {"email": "someone@example.com", "timeZone": "__init__/x"}
        lane = {"channel": ["EMAIL"], "priority": "TRANSACTIONAL"}
        self.episode.system.publish(REQUESTED, [{"notificationId": name, "template": "T", "to": to} | lane])

    def shape(self, asked):
        if asked.broken:
            return False
        asked.broken, system = True, self.episode.system
        if self.dice.random() < 0.5:
            for provider in system.providers.values():
                provider.raising.add(asked)
            return True
        asked.user, asked.by_bus_only = self.episode.new_person(), True
        self.episode.introduce(asked.user)
        self._profiles.append(item := system.store.get(profile_key(asked.user.id)))
        system.store.overwrite(replace(item, data='{"user_id": 7, "devices": "?"}'))
        return True

    def follow(self, asked):
        parked = asked.channels and asked.send_at >= asked.at + HOUR
        if not parked or asked.options or self.dice.random() > 0.3:
            return False
        self.episode.after(50 * MINUTE, self._damage_job, asked)
        return True

    def _damage_job(self, asked):
        store = self.episode.system.store
        item = store.get(delivery_key(asked.id, asked.channels[0]))
        if item and "parked" in (row := json.loads(item.data)):
            self._jobs.add(asked)
            self.episode.audit.damaged.add((asked.id, asked.channels[0]))
            store.overwrite(replace(item, data=json.dumps(row | {"parked": [row["parked"][0], "{"]})))

    def repair(self):
        for item in self._profiles:
            self.episode.system.store.overwrite(item)
        for provider in self.episode.system.providers.values():
            provider.raising.clear()

    def explains(self, asked, channel, delivery):
        return asked in self._jobs and delivery and delivery.reason == "damaged_data"
