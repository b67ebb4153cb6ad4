from django.urls import include, path

urlpatterns = [
    path("", include("memoryportal.api.urls")),
    path("", include("memoryportal.api.scim")),
    path("", include("memoryportal.api.metrics")),
    path("", include("memoryportal.mem0_api.urls")),
    path("", include("memoryportal.web.urls")),
    path("", include("memoryportal.web.console.urls")),
]

handler400 = "memoryportal.web.failures.bad_request"
handler403 = "memoryportal.web.failures.forbidden"
handler404 = "memoryportal.web.failures.not_found"
handler500 = "memoryportal.web.failures.server_error"
