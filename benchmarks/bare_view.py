"""Django with no middleware, credential or validation. Its one view runs a recall's SQL with the arguments sent."""

import json

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.urls import path

from memoryportal.settings import DATABASES

_UNCHECKED = {"default": {**DATABASES["default"], "CONN_HEALTH_CHECKS": False}}
settings.configure(DATABASES=_UNCHECKED, ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"])


def recall(request: HttpRequest) -> JsonResponse:
    arguments = json.loads(request.body)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM memories_recall({', '.join(['%s'] * len(arguments))})", arguments)
        names = [column.name for column in cursor.description]
        return JsonResponse({"records": [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]})


urlpatterns = [path("v1/recall", recall)]
application = get_wsgi_application()
