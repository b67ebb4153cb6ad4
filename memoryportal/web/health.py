from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from memoryportal.core.errors import Conflict
from memoryportal.db.schema import pending_changes

_seen_migrated = False  # Working it out reads every migration, and once true it stays true.


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    global _seen_migrated
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
        _seen_migrated = _seen_migrated or not pending_changes()
    except Conflict:
        return HttpResponse("The database is newer than this program.\n", status=503, content_type="text/plain")
    except Error:
        return HttpResponse("The database is not answering.\n", status=503, content_type="text/plain")
    if not _seen_migrated:
        return HttpResponse("The database needs `migrate`.\n", status=503, content_type="text/plain")
    return HttpResponse("ok\n", content_type="text/plain")
