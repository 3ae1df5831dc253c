"""Load from many machines: `locust -f examples/locustfile.py --host 127.0.0.1:13500`.

See docs/reference/tools/locust.md for a master with workers, and for servers that need tokens.
"""

import random

from locust import between, task

from truestep.client import Key
from truestep.client.locust_user import TruestepUser


class Townsperson(TruestepUser):
    wait_time = between(0, 1)

    @task(4)
    def stroll(self):
        self.wander(radius_cm=1_500)

    @task
    def run_by_keyboard(self):
        if self.until(lambda: self.session.ready):
            self.player.press(random.choice([Key.UP, Key.UP | Key.LEFT, Key.UP | Key.RIGHT]))
            self.until(lambda: False, timeout_s=random.uniform(0.5, 2))
            self.player.stop()
