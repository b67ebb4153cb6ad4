from django.urls import path

from memoryportal.web.console import administration, departures, log, operations, support

urlpatterns = [
    path("support", support.console, name="support"),
    path("support/view-as/<id>", support.view_as, name="view-as"),
    path("support/end", support.end_viewing, name="end-viewing"),
    path("memories/<id>/investigate", support.open_investigation, name="investigate"),
    path("admin/people", administration.people, name="people"),
    path("admin/people/<id>/role", administration.role, name="role"),
    path("admin/people/<id>/departure", departures.begin, name="begin-departure"),
    path("admin/departures", departures.departures, name="departures"),
    path("admin/departures/<id>", departures.departure, name="departure"),
    path("admin/departures/<id>/review", departures.review, name="departure-review"),
    path("admin/departures/<id>/export-link", departures.export_link, name="departure-link"),
    path("admin/departures/<id>/decide", departures.decide, name="departure-decide"),
    path("admin/departures/<id>/cancel", departures.cancel, name="departure-cancel"),
    path("admin/departures/<id>/erase", departures.erase, name="departure-erase"),
    path("export/<secret>", departures.fetch_export, name="export-link"),
    path("admin/log", log.log, name="log"),
    path("admin/log.csv", log.log_as_csv, name="log-csv"),
    path("admin/outcomes", log.outcomes, name="outcomes"),
    path("admin/operations", operations.operations, name="operations"),
    path("admin/prices", operations.prices, name="prices"),
    path("admin/storage", administration.storage, name="storage"),
    path("admin/keys", administration.keys, name="keys"),
    path("admin/keys/<id>/revoke", administration.revoke_key, name="revoke-key"),
    path("admin/stores", administration.stores, name="stores"),
    path("admin/stores/<name>/retry", administration.retry_store, name="retry-store"),
    path("admin/settings", administration.settings, name="organisation"),
]
