"""Each kind of deletion: the request that asks for it, and what the manual says that it takes."""

from dataclasses import dataclass, field

from memoryportal.deletion.of_conversations import OneConversation, SomeTurns
from memoryportal.deletion.of_records import Matching, Namespace, OneRecord, Selection
from memoryportal.memories.filters import RecordFilter
from memoryportal.transfer.everything import Everything
from memoryportal.transfer.undoing import OneImport


@dataclass
class Takes:
    records: list = field(default_factory=list)
    versions: list = field(default_factory=list)
    turns: list = field(default_factory=list)
    chats: list = field(default_factory=list)
    guard: bool = False
    kept: list = field(default_factory=list)
    guarded: int = 0  # Records that go back to guarded words.
    unpinned: int = 0  # Versions that stay, without the pin that a file gave them.
    searches: bool = False
    import_id: str | None = None

    @property
    def going(self):
        return [*self.versions, *(version for record in self.records for version in record)]

    @property
    def warnings(self):
        return self.guarded, self.unpinned

    def all_turns(self, memory):
        """With those that are only cited."""
        return self.text_of_turns(memory) | {place for place in self.turns if not memory.is_deleted(place)}

    def text_of_turns(self, memory):
        return {
            place
            for place in memory.held_turns
            if place in self.turns
            or place[0] in self.chats
            or (self.import_id and memory.turns[place].imported_by == self.import_id)
        }


def what_it_takes(memory, request):
    """None if that is no longer there to be asked for."""
    match request:
        case OneRecord():
            return _one_record(memory, request)
        case Selection():
            records = [record for record in memory.records if any(each.id in request.ids for each in record)]
            are_here = set(request.ids) <= {version.id for version in memory.versions}
            return Takes(records, guard=request.guard, searches=True) if are_here else None
        case Matching(filter=RecordFilter(q=word)):
            return Takes([record for record in memory.live if word in record[-1].text], guard=request.guard)
        case Namespace():
            return Takes(list(memory.records), guard=request.guard)
        case Everything():
            places = [*memory.turns, *(place for version in memory.versions for place in version.cites)]
            chats = {chat for chat, _ in places} if request.with_conversations else ()
            return Takes(list(memory.records), chats=list(chats), guard=request.guard)
        case OneConversation():
            return _conversation(memory, request.conversation_id, request.with_memories)
        case SomeTurns():
            places = [(request.conversation_id, number) for number in request.numbers]
            quoting = [record for record in memory.records if any(set(places) & set(each.cites) for each in record)]
            return Takes(turns=places, kept=quoting) if set(places) <= memory.held_turns else None
        case OneImport():
            return _import(memory, request.import_id)


def _one_record(memory, request):
    for record in memory.records:
        for version in record:
            if version.id == request.version_id and not (request.only_this_version and version is record[-1]):
                takes = Takes(versions=[version]) if request.only_this_version else Takes([record])
                cited = [place for each in takes.going for place in each.cites if request.with_cited_turns]
                takes.turns, takes.guard, takes.searches = [*cited, *request.turns], request.guard, True
                return takes if set(request.turns) <= memory.held_turns else None


def _conversation(memory, chat, with_memories):
    takes = Takes(chats=[chat], guard=True)
    for record in memory.records:
        citing = [each for each in record if any(name == chat for name, _ in each.cites)]
        going = [each for each in citing if with_memories and not memory.lead(each)[0].typed]
        if record[-1] in going:
            takes.records.append(record)
        else:
            takes.versions += going
            takes.kept += [record] * (bool(citing) and (going != citing or memory.lead(record[-1])[0].typed))
    is_here = any(name == chat for name, _ in memory.held_turns)
    return takes if is_here or takes.going else None


def _import(memory, import_id):
    takes = Takes(import_id=import_id)
    for record in memory.records:
        touched = [each for each in record if any(said.imported_by == import_id for said in each.said)]
        lapsed = [each for each in touched if not each.vouched and memory.rests_on(import_id, each)]
        going = [each for each in lapsed if not each.is_own]
        successor = record[-1] in lapsed and (None if record[-1].is_own else memory.successor(record, going, import_id))
        takes.guarded += bool(successor) and successor.text in memory.guards
        if successor is None:
            takes.records.append(record)
        else:
            takes.versions += going
            staying = [each for each in record if each not in going]
            pinners = [{said.imported_by for said in each.said if said.pinned} for each in staying if not each.vouched]
            takes.unpinned += pinners.count({import_id})
            is_quoting = any(takes.text_of_turns(memory) & set(each.cites) for each in record)
            takes.kept += [record] * (bool(touched) or is_quoting)
    return takes if import_id in memory.imports_with_rows or takes.text_of_turns(memory) else None
