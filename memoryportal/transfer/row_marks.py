"""The fingerprints by which an import knows a row, or a row's id, that it has met before."""

import json

from memoryportal.accounts.models import Organisation, Person
from memoryportal.accounts.people import find_person
from memoryportal.signing.fingerprints import fingerprint, wording_fingerprint
from memoryportal.transfer.lines import MemoryLine
from memoryportal.transfer.models import ImportedRow


def row_fingerprint(person: Person, line: MemoryLine) -> bytes:
    """Counters are left out, because they change between one export of a row and the next."""
    identity = (line.id, line.external_id, line.written_at, line.event_time)
    place = (line.scope, line.namespace, line.key, line.supersedes)
    cited = [reference[:2] for reference in line.references]
    wording = wording_fingerprint(person.public_id, line.text).hex()
    return fingerprint("row", wording, json.dumps(line.data), cited, *place, *identity)


def label_of(person: Person, line_id: str) -> bytes:
    return fingerprint("line id", person.public_id, line_id)


def was_imported(organisation: Organisation, subject: str, line_id: str) -> bool:
    person = find_person(organisation, subject)
    return person is not None and ImportedRow.objects.of(person).filter(label=label_of(person, line_id)).exists()
