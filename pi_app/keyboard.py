"""A terminal's keys as the operator's commands. It sees only text, statuses and the time.

Over SSH this process outlives the connection, so it must not vouch for the operator. It asks the terminal where its
cursor is, and a command carries the stamp of the last question answered. Where no answer can be trusted, the operator
proves their presence by holding down a digit that they can only have read from the screen.
"""

import math
import random
import re

from pi_app.records import Command, EpisodeKind, Status, Verb

QUESTION = "\x1b[6n"
ANSWER = re.compile(r"\x1b\[\d+;\d+R")
TOKEN = re.compile(r"\x1b\[[0-9;?]*[@-~]|\x1bO.|.", re.DOTALL)
UNFINISHED = re.compile(r"\x1b(\[[0-9;?]{0,20}|O)?\Z")

VERBS: dict[str, Verb] = {" ": "stop", "g": "good", "b": "bad", "u": "undo", "f": "goal", "c": "clear", "r": "route"}
STARTS: dict[str, EpisodeKind | None] = {"\n": None, "\r": None, "t": "evaluation"}
HELP = (
    "Enter start    t try without exploring    m minutes    Space STOP    q quit",
    "g good    b bad    u undo    f goal    x discard    c clear fault    r route",
)
ROAM_MINUTES = (0, 1, 5, 10, 20, 60)
ASK_EVERY_S = 0.05
REPEAT_S = 0.8  # A key that comes again sooner may be one that is held down.
CONFIRM_S = 3.0


class Keyboard:
    def __init__(self, asks: bool) -> None:
        """`asks` is false where something between here and the operator would answer in their place."""
        self._asks = asks
        self._asked: Status | None = None
        self._answered: Status | None = None
        self._unread = ""
        self._asked_s = self._start_key_s = self._discard_s = self._digit_s = -math.inf
        self._digit, self._digits_heard = "", 0
        self._kind: EpisodeKind | None = None
        self._minutes = 0

    def prompt(self, status: Status, sender: str, now_s: float) -> str:
        if now_s - self._discard_s < CONFIRM_S:
            return "Press x again to take this episode out of learning for good."
        if now_s - self._digit_s < CONFIRM_S or (status.driver == sender and not self._answered):
            return f"Hold {self._digit} down to run. This terminal cannot prove by itself that you are there."
        if status.reward != "operator" and status.ready:
            length = f"episodes follow on for {self._minutes} min" if self._minutes else "it drives one episode"
            return f"{status.message} At the next start {length}. Press m to change that.".lstrip()
        return ""

    def question(self, status: Status, now_s: float) -> str:
        """What to write to the terminal after showing `status`."""
        if not self._asks or self._asked or now_s - self._asked_s < ASK_EVERY_S:
            return ""
        self._asked, self._asked_s = status, now_s
        return QUESTION

    def read(self, text: str, status: Status, now_s: float) -> list[Command]:
        text = self._unread + text
        whole = unfinished.start() if (unfinished := UNFINISHED.search(text)) else len(text)
        text, self._unread = text[:whole], text[whole:]
        commands = []
        for token in TOKEN.findall(text):
            if ANSWER.fullmatch(token):
                self._answered, self._asked = self._asked or self._answered, None
                verb: Verb | None = "here"
            else:
                verb = self._verb(token.lower(), now_s)
            if verb:
                seen = self._answered or status
                commands.append(
                    Command(verb, "console", seen.boot, seen.stamp_s, self._kind, for_s=60.0 * self._minutes or None)
                )
        return commands

    def _verb(self, key: str, now_s: float) -> Verb | None:
        if key in STARTS:
            is_repeat, self._start_key_s = now_s - self._start_key_s < REPEAT_S, now_s
            if is_repeat:
                return None
            self._kind = STARTS[key]
            if self._answered:
                return "start"
            self._digit = random.choice("123456789".replace(self._digit or "0", ""))
            self._digit_s, self._digits_heard = now_s, 0
        elif key == self._digit:
            self._digits_heard += 1
            if self._digits_heard < 2 or now_s - self._digit_s >= CONFIRM_S:  # The first repeat is slow to come.
                return "here"
            self._digit_s = -math.inf
            return "start"
        elif key == "x":
            is_confirmed = now_s - self._discard_s < CONFIRM_S
            self._discard_s = -math.inf if is_confirmed else now_s
            return "discard" if is_confirmed else None
        elif key == "m":
            self._minutes = ROAM_MINUTES[(ROAM_MINUTES.index(self._minutes) + 1) % len(ROAM_MINUTES)]
        elif key == " ":
            self._digit_s = -math.inf
        return VERBS.get(key)
