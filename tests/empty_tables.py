"""Django takes seconds to work out the statements that make a backup's empty tables, so one restore does it for all.

The statements are run every time, and so are the migrations that follow the loading.
"""

import hashlib
import os
import pickle
from pathlib import Path

from django.conf import settings
from django.db import connection

from memoryportal.localdb.locks import locked

FOLDER = "MEMORYPORTAL_TEST_FOLDER"  # The variable that names the folder which a run's processes share.


def worked_out_once(migrate):
    def migrate_to(targets):
        if targets is None:
            return migrate(targets)
        depends_on = sorted(targets), bool(settings.PRIVATE_CLUSTER)  # Another server may lack an extension.
        kept = Path(os.environ[FOLDER], hashlib.sha256(repr(depends_on).encode()).hexdigest())
        with locked(kept):
            if not (statements := kept.read_bytes()):
                kept.write_bytes(pickle.dumps(_statements_of(lambda: migrate(targets))))
                return None
        with connection.cursor() as cursor:
            for statement in pickle.loads(statements):
                cursor.execute(*statement)

    return migrate_to


def _statements_of(action):
    statements = []

    def note(execute, statement, parameters, *more):
        statements.append((statement, parameters))
        return execute(statement, parameters, *more)

    with connection.execute_wrapper(note):
        action()
    return statements
