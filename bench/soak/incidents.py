"""A node overheats, is drained by an alert, and cools, while its administrator is at work."""
import time
from subprocess import SubprocessError
from typing import Optional

from harness.waiting import wait_for
from soak.site import NODES, Site

SICK = NODES[-1]
HOT, COOL = 90, 50
SILENCED_EVERY = 3
PATIENCE_SECONDS = 60


class Incidents:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.temperature = COOL  # of the sick node; the traffic sends it each second
        self.notes: list[str] = []

    def set_hot(self, hot: bool) -> None:
        def is_firing() -> bool:
            return any(alert["name"] == "hot" for alert in self.site.ask("alerts", "--json"))

        def is_drained() -> bool:
            return any(node["name"] == SICK and node["state"] == "drained"
                       for node in self.site.ask("nodes", "--json"))

        self.temperature = HOT if hot else COOL
        wait_for(lambda: is_firing() == hot == is_drained(),
                 "the drain" if hot else "the drain's end", PATIENCE_SECONDS)

    def go_through(self, turn: int) -> None:
        site, start = self.site, time.time()
        told = site.webhook.states["hot"]
        told.clear()
        self.notes.append(f"incident {turn}")
        site.ask("note", "--hosts", SICK, self.notes[-1])
        silenced = turn % SILENCED_EVERY == SILENCED_EVERY - 1
        silence = site.ask("silence", "hot", "--for", "1h") if silenced else None

        self.set_hot(True)
        rules = site.reload_with(f"rule-{turn}")
        assert f"rule-{turn}" in rules and f"rule-{turn - 1}" not in rules, rules
        time.sleep(3)  # longer than notify_wait, so that a silence has a message to hold back
        self.set_hot(False)

        if silenced:
            site.ask("silence", "--end", str(silence))
            assert not told, f"the webhook heard {told} in spite of a silence"
            return
        wait_for(lambda: "cleared" in told, "the webhook to hear of the end", PATIENCE_SECONDS)
        # A gmetad that is killed just after some deliveries cannot know of them, and repeats them.
        if site.was_away(start, "gmetad"):
            wait_for(lambda: told[-1] == "cleared" and "firing" in told[:-1],
                     "both messages, and the end last", PATIENCE_SECONDS)
        else:
            assert told == ["firing", "cleared"], told

    def run(self, turn: int) -> Optional[Exception]:
        """Returns what went wrong, if anything did."""
        try:
            self.go_through(turn)
        except (AssertionError, SubprocessError) as error:
            self.temperature = COOL
            return error
        return None

    def count_kept_notes(self) -> int:
        kept = {note["text"] for note in self.site.ask("note", "--json")}
        return len(kept.intersection(self.notes))
