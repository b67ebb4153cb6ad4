from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from memoryportal.accounts.language_models import any_model_is_set
from memoryportal.operations.capabilities import capabilities
from memoryportal.web.pages import public_page


@public_page("GET")
def registry(request: HttpRequest) -> HttpResponse:
    return render(request, "capabilities.html", {"capabilities": capabilities(has_model=any_model_is_set())})
