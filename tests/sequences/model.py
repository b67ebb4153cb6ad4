"""One person's memory, as the manual describes it. It shares no code with the product."""

from dataclasses import dataclass, field, replace
from itertools import count


class Refused(Exception):
    pass


@dataclass
class Turn:
    role: str | None = None
    text: str | None = None
    at: int = 0
    imported_by: str | None = None
    day: int = 0
    deleted: bool = False


@dataclass(frozen=True)
class Said:
    """An assertion."""

    by: str | None
    derivation: str
    cites: tuple = ()
    until: float = float("inf")  # A day's number.
    typed: bool = False
    imported_by: str | None = None
    pinned: bool = False  # Its file says so.
    day: int | None = None  # On which it was written, where that is known.
    as_of: int | None = None  # Days before the first if it is negative, or else a tick. None unless the writer said.


@dataclass(eq=False)
class Version:
    text: str
    said: list[Said]
    day: int
    id: str = ""
    key: str | None = None
    as_of: int = 0
    vouched: bool = False
    is_own: bool = False  # A write made it, and no import.
    replaces: "Version | None" = None
    born: int = field(default_factory=count().__next__)

    @property
    def pinned(self):
        return self.vouched or any(each.pinned for each in self.said)

    @property
    def last_so(self):
        return max(self.as_of, *(self.as_of if each.as_of is None else each.as_of for each in self.said))

    @property
    def until(self):
        return max(float("inf") if each.typed else each.until for each in self.said)

    @property
    def cites(self):
        return list(dict.fromkeys(place for each in self.said for place in each.cites))


class Memory:
    def __init__(self):
        self.records: list[list[Version]] = []  # The current version is last.
        self.turns: dict[tuple[str, int], Turn] = {}
        self.deleted_chats: set[str] = set()
        self.imports_with_rows: set[str] = set()  # A row that was stored or suppressed leaves a mark.
        self.guards: dict[object, int] = {}
        self.day, self.tick = 0, count(1).__next__

    @property
    def versions(self):
        return [version for record in self.records for version in record]

    @property
    def live(self):
        return [record for record in self.records if record[-1].until > self.day]

    @property
    def held_turns(self):
        return {place for place, turn in self.turns.items() if turn.text}

    @property
    def chats_heard_of(self):
        return {chat for (chat, _), turn in self.turns.items() if turn.role} | self.deleted_chats

    def unused(self, days):
        """Nothing is recalled here, so only writes count as use."""
        return [
            record
            for record in self.records
            if not record[-1].pinned
            and max(record[-1].day, *(said.day or 0 for said in record[-1].said)) <= self.day - days
        ]

    def expire_turns(self, days):
        old = [place for place in self.held_turns if self.turns[place].day < self.day - days]
        self.turns |= {place: replace(self.turns[place], text=None) for place in old}
        return old

    def is_deleted(self, place):
        return place[0] in self.deleted_chats or self.turns.get(place, Turn()).deleted

    def rests_on(self, import_id, version):
        """Nothing else keeps it."""
        others = [said for said in version.said if said.imported_by != import_id]
        return not any(said.until > self.day for said in others)

    def lead(self, version):
        """The assertion, and the place that is quoted beside it."""
        for said in version.said:
            if said.typed:
                return said, None
        for said in version.said:
            for place in said.cites:
                if said.derivation == "stated" and self.turns.get(place, Turn()).role == "user":
                    return said, place
        first = next((said for said in version.said if said.derivation != "unknown"), version.said[0])
        said = next((said for said in version.said if said.derivation == first.derivation and said.cites), first)
        return said, next(iter(said.cites), None)

    def say(self, place, role, text, imported_by=None):
        if place[0] in self.deleted_chats:
            raise Refused("conversation_deleted")
        if self.turns.setdefault(place, Turn(role, text, self.tick(), imported_by, self.day)).text not in (None, text):
            raise Refused("turn_conflict")

    def write(self, text, said, *, key=None, replacing=None):
        """The outcome, and the version that holds the text."""
        if said.cites and all(self.is_deleted(place) for place in said.cites):
            raise Refused("suppressed")
        said, as_of = replace(said, day=self.day), said.as_of or self.tick()
        record = replacing or next((each for each in self.live if key and each[-1].key == key), None)
        same = (record if record[-1].text == text else None) if record else None if key else self._twin(text)
        if same:
            same[-1].said.append(said)
            same[-1].vouched |= said.typed
            return "duplicate", same[-1]
        self._pass_guard(text, said)
        new = Version(text, [said], self.day, "", record[-1].key if record else key, as_of, said.typed)
        new.is_own = not said.imported_by
        if record and key and as_of < record[-1].last_so:
            self.guards.pop(text, None)
            if known := [each for each in record[:-1] if (each.text, each.as_of) == (text, as_of)]:
                (joined := min(known, key=lambda each: each.born)).said.append(said)
                return "history", joined
            record.insert(-1, new)
            return "history", new
        if record and record[-1].pinned and said.derivation != "stated":
            raise Refused("pinned")
        self.guards.pop(text, None)
        if record:
            new.replaces = record[-1]
            record.append(new)
            return "superseded", new
        for expired in self.records:
            expired[-1].key = None if expired[-1].key == key else expired[-1].key
        self.records.append([new])
        return "created", new

    def correct(self, record, text):
        if text == record[-1].text:
            record[-1].vouched = True
            return record[-1]
        return self._revise(record, text, [Said("portal", "stated", typed=True, as_of=self.tick())])

    def restore(self, record, earlier):
        restoring = replace(self.lead(earlier)[0], by="portal")
        as_of, until = self.tick(), max(record[-1].until, earlier.until)
        again = [replace(each, until=until, as_of=as_of) for each in (restoring, *earlier.said)]
        return self._revise(record, earlier.text, again)

    def amend(self, version, until):
        is_protected = version.pinned or any(said.typed for said in version.said)
        if is_protected and until < version.until:
            raise Refused("pinned")
        version.said = [replace(said, until=until) for said in version.said]

    def remove(self, records=(), versions=(), turns=(), chats=(), guard=False, import_id=None):
        whole = [version for record in records for version in record]
        if guard:
            marks = [*(each.text for each in (*whole, *versions)), *(place for each in whole for place in each.cites)]
            self.guards |= dict.fromkeys(marks, self.tick())
        returning = []
        for record in self.records:
            current = self.successor(record, versions, import_id) if record[-1] in versions else record[-1]
            returning += [current] * (current is not record[-1])
            left = [each for each in record if each not in whole and each not in versions]
            for each in left:
                while import_id and each.replaces in versions:
                    each.replaces = each.replaces.replaces
            record[:] = sorted(left, key=lambda each: each is current)
        self.records = [record for record in self.records if record]
        for version in sorted(returning, key=lambda each: each.born, reverse=True):
            for *_, other in self.records:
                if other is not version and other.key == version.key:
                    (version if other.until > self.day else other).key = None
        for version in self.versions:
            version.replaces = version.replaces if version.replaces in self.versions else None
        for place in [*turns, *(place for place in self.turns if place[0] in chats)]:
            self.turns[place] = replace(self.turns.get(place, Turn()), text=None, deleted=True)
        self.deleted_chats |= set(chats)

    def successor(self, record, going, import_id):
        """What the record goes back to."""

        def lasts(version):
            others = [said for said in version.said if said.imported_by != import_id]
            return any(said.typed or said.until > self.day for said in others) or (
                version.vouched and version.until > self.day
            )

        before = record[-1]
        while before in going:
            before = before.replaces
        if before in record:
            return before if lasts(before) else None
        left = [each for each in record if each not in going]
        free = [each for each in left if each.text not in self.guards and all(it.replaces is not each for it in left)]
        return max(filter(lasts, free), key=lambda each: (each.last_so, each.born), default=None)

    def withdraw(self, import_id):
        """What is left of an import, once the versions that rested on it alone have gone."""
        self.imports_with_rows.discard(import_id)
        self.turns = {at: turn for at, turn in self.turns.items() if turn.imported_by != import_id or not turn.text}
        for record in self.records:
            for version in record:
                others = [said for said in version.said if said.imported_by != import_id]
                is_cut_short = version.vouched and replace(version, said=others or version.said).until < version.until
                if others != version.said and (is_cut_short or not others):
                    others.append(Said(None, "unknown", until=version.until))
                version.said = others

    def _twin(self, text, but=None):
        twins = [record for record in self.live if record[-1].text == text and record is not but]
        return min(twins, key=lambda record: record[-1].born, default=None)

    def _revise(self, record, text, said):
        old, twin = record[-1], self._twin(text, but=record)
        if text != old.text:
            self.guards[old.text] = self.tick()
            self.guards.pop(text, None)
        if twin and not (twin[-1].key and old.key):
            twin[-1].said += said
            twin[-1].vouched, twin[-1].key = True, twin[-1].key or old.key
            twin[-1].replaces = twin[-1].replaces if twin[-1].replaces in twin else old
            twin[:0] = record
            self.records = [each for each in self.records if each is not record]
            return twin[-1]
        record.append(Version(text, said, self.day, key=old.key, as_of=said[0].as_of, vouched=True, replaces=old))
        return record[-1]

    def _pass_guard(self, text, said):
        turns = [self.turns.get(place, Turn()) for place in said.cites]
        since = max((self.guards[mark] for mark in (text, *said.cites) if mark in self.guards), default=0)
        own = [turn for turn in turns if turn.role == "user" and not (turn.deleted or turn.imported_by)]
        says_it_again = said.derivation == "stated" and not said.imported_by and any(turn.at > since for turn in own)
        if since and not (said.typed or says_it_again):
            raise Refused("suppressed")
