"""Every route, with the status that each kind of credential gets."""

# Every id belongs to Odile. These credentials are no good anywhere, and every /v1 route answers them 401:
NO_GOOD = [
    "nothing",
    "made up",
    "expired",
    "revoked",
    "a cookie",
    "a session as bearer",
    "a link as bearer",
    "mem0 key",
]
OVER = ["expired viewing", "ended viewing", "demoted viewer", "deactivated viewer"]
NO_GOOD += [*OVER, "deactivated admin"]
# The others, in the order of the columns:
TOKENS = ["app key", "scim key", "hers", "her own", "colleague", "support", "admin", "admin by app", "stranger"]
TOKENS += ["demoted admin", "support as her", "admin as her"]
ANYONE_READS = "403 403 200 200 200 200 200 200 200 200 200 200"
ANYONE_WRITES = "403 403 200 200 200 200 200 200 200 200 403 403"
SHE_READS = "403 403 200 200 404 404 404 404 404 404 200 200"
SHE_WRITES = "403 403 200 200 404 404 404 404 404 404 403 403"
SHE_DELETES = "403 403 200 200 404 404 404 404 404 404 403 200"
TURNS = {"turns": [{"turn": 2, "role": "user", "text": "Hi"}]}
API = [
    ("POST /tokens", {"subject": "odile"}, "201 403 403 403 403 403 403 403 403 403 403 403"),
    ("POST /portal-links", None, "403 403 201 201 201 201 201 201 201 201 403 403"),
    ("GET /consent", None, ANYONE_READS),
    ("POST /consent", {"state": "granted"}, ANYONE_WRITES),
    ("GET /access-log", None, ANYONE_READS),
    ("POST /conversations/{conversation}/turns", TURNS, ANYONE_WRITES),
    ("POST /conversations/{conversation}/messages", {"messages": [{"role": "user", "content": "Hi"}]}, ANYONE_WRITES),
    ("POST /conversations/{conversation}/learn", None, SHE_WRITES.replace("200", "202")),
    ("GET /learnings/{learning}", None, SHE_READS),
    ("GET /conversations/{conversation}", None, SHE_READS),
    ("POST /conversations/{conversation}/delete", None, SHE_DELETES),
    ("POST /conversations/{conversation}/turns/delete", {"turns": [1]}, SHE_DELETES),
    ("POST /memory", {"text": "New.", "derivation": "stated"}, "403 403 201 201 201 201 201 201 201 201 403 403"),
    ("POST /memory/batch", {"records": [{"text": "New.", "derivation": "stated"}]}, ANYONE_WRITES),
    ("POST /memory/{private}/amend", {"metadata": {}}, SHE_WRITES),
    ("GET /memory", None, ANYONE_READS),
    ("POST /recall", {"cue": "Quillon"}, ANYONE_WRITES),
    ("POST /memory/rank", {"cue": "Quillon"}, ANYONE_WRITES),
    ("POST /memory/used", {"ids": ["{private}"]}, SHE_WRITES),
    ("GET /memory/{private}", None, SHE_READS),
    ("GET /memory/{shared}", None, "403 403 200 200 200 200 200 200 404 200 200 200"),
    ("GET /memory/{earlier_shared}", None, SHE_READS),
    ("GET /memory/{private}/appearances", None, SHE_READS),
    ("GET /memory/{shared}/appearances", None, "403 403 200 200 403 403 403 403 404 403 200 200"),
    ("POST /memory/{private}/correct", {"text": "New."}, SHE_WRITES),
    ("POST /memory/{shared}/correct", {"text": "New."}, "403 403 200 200 403 403 403 403 404 403 403 403"),
    ("POST /memory/{private}/confirm", None, SHE_WRITES),
    ("POST /memory/{shared}/confirm", None, "403 403 200 200 403 403 403 403 404 403 403 403"),
    ("POST /memory/confirm", {"ids": ["{shared}"]}, SHE_WRITES),
    ("GET /review", None, ANYONE_READS),
    ("POST /memory/{earlier_shared}/restore", None, SHE_WRITES),
    ("POST /memory/{private}/delete", None, SHE_DELETES),
    ("POST /memory/{shared}/delete", None, "403 403 200 200 403 403 200 403 404 403 403 200"),
    ("POST /memory/{earlier_shared}/delete", None, SHE_DELETES),
    ("POST /memory/{deleted}/delete", None, SHE_DELETES),
    ("POST /memory/delete", {"ids": ["{shared}"]}, SHE_DELETES),
    ("GET /receipts", None, ANYONE_READS),
    ("GET /receipts/{receipt}", None, SHE_READS),
    ("GET /receipts/{receipt}/signed", None, SHE_READS),
    ("POST /receipts/{receipt}/retry", None, SHE_DELETES),
    ("POST /deletion-jobs/{job}/complete", None, "200 403 403 403 403 403 403 403 403 403 403 403"),
    ("GET /namespaces", None, ANYONE_READS),
    ("GET /operations", None, ANYONE_READS),
    ("GET /usage", None, ANYONE_READS),
    ("POST /memory/delete", {"import_id": "{imported}"}, SHE_DELETES),
    ("GET /export", None, "403 403 200 200 200 200 200 200 200 200 403 200"),
    ("POST /impersonations", {"subject": "bram", "reason": "R"}, "403 403 403 403 403 201 201 403 404 403 403 403"),
    ("POST /impersonations", {"record": "{shared}", "reason": "R"}, "403 403 403 403 403 201 201 403 404 403 403 403"),
    ("POST /impersonations/{viewing}/end", None, "403 403 403 403 403 200 404 403 404 403 403 403"),
    ("POST /memory/{private}/investigate", {"reason": "R"}, "403 403 403 403 403 403 403 403 403 403 201 201"),
    ("POST /memory/{watched}/investigate/end", None, "403 403 403 403 403 403 403 403 403 403 204 204"),
    (
        "POST /people/erase",
        {"subject": "bram", "shared": "keep", "reason": "R"},
        "403 403 403 403 403 403 200 403 404 403 403 403",
    ),
]
SCIM = [
    ("GET /Users", None, 200),
    ("POST /Users", {"userName": "new"}, 201),
    ("GET /Users/{her}", None, 200),
    ("PUT /Users/{her}", {"userName": "odile"}, 200),
    ("PATCH /Users/{her}", {"Operations": []}, 200),
    ("DELETE /Users/{her}", None, 204),
    ("POST /Users/.search", {}, 200),
    *((f"GET /{name}", None, 200) for name in ("ServiceProviderConfig", "Schemas", "ResourceTypes")),
]

NO_SESSION = ["nothing", "made up", "expired", "revoked", "a token as cookie", "a bearer header", "deactivated admin"]
SESSIONS = ["hers", "colleague", "support", "admin", "admin by app", "stranger"]
SESSIONS += ["demoted admin", "support as her", "admin as her"]
ANY_PAGE = "200 200 200 200 200 200 200 200 200"
HER_PAGE = "200 404 404 404 404 404 404 200 200"
HER_QUESTION = "200 404 404 404 404 404 404 403 200"
HER_CHANGE = "302 404 404 404 404 404 404 403 403"
HER_DELETION = "302 404 404 404 404 404 404 403 302"
ADMIN_PAGE = "403 403 403 200 403 200 403 403 200"
OUR_ADMIN_PAGE = "403 403 403 200 403 404 403 403 200"
OUR_ADMIN_ACTION = "403 403 403 302 403 404 403 403 302"
PAGES = [
    ("GET /", None, ANY_PAGE),
    ("GET /shared", None, ANY_PAGE),
    ("POST /memories/add", {"text": "New."}, "302 302 302 302 302 302 302 403 403"),
    ("GET /check-up/done", None, "302 302 302 302 302 302 302 403 403"),
    ("GET /check-up", None, "200 200 200 200 200 200 200 403 403"),
    ("POST /check-up", {"memory": "{private}", "right": ""}, "302 302 302 302 302 302 302 403 403"),
    ("POST /memories/selected", {"memory": "{private}"}, "302 302 302 302 302 302 302 403 403"),
    ("GET /memories/{private}", None, HER_PAGE),
    ("GET /memories/{shared}", None, "200 200 200 200 200 404 200 200 200"),
    ("GET /memories/{private}/correct", None, "200 404 404 404 404 404 404 403 403"),
    ("GET /memories/{shared}/correct", None, "200 403 403 403 403 404 403 403 403"),
    ("POST /memories/{private}/correct", {"text": "New."}, HER_CHANGE),
    ("POST /memories/{shared}/correct", {"text": "New."}, "302 403 403 403 403 404 403 403 403"),
    ("POST /memories/{private}/confirm", None, HER_CHANGE),
    ("POST /memories/{earlier_shared}/restore", None, HER_CHANGE),
    ("GET /memories/{private}/delete", None, HER_QUESTION),
    ("GET /memories/{shared}/delete", None, "200 403 403 200 403 404 403 403 200"),
    ("POST /memories/{private}/delete", None, HER_DELETION),
    ("POST /memories/{shared}/delete", None, "302 403 403 302 403 404 403 403 302"),
    ("GET /memories/{earlier_shared}/delete-version", None, HER_QUESTION),
    ("POST /memories/{earlier_shared}/delete-version", None, HER_DELETION),
    ("GET /memories/delete-selected", {"memory": "{private}"}, "200 200 200 200 200 200 200 403 200"),
    ("POST /memories/delete-selected", {"memory": "{shared}"}, HER_DELETION),
    ("GET /memories/delete-matching", {"origin": "inferred"}, "200 200 200 200 200 200 200 403 200"),
    ("POST /memories/delete-matching", None, "302 302 302 302 302 302 302 403 302"),
    # First, because deleting everything takes the upload's files, and no rollback returns those.
    ("GET /import/{upload}", None, "200 404 404 404 404 404 404 403 403"),
    ("POST /import/{upload}", None, HER_CHANGE),
    ("GET /memories/delete-everything", None, "200 200 200 200 200 200 200 403 200"),
    ("POST /memories/delete-everything", None, "302 302 302 302 302 302 302 403 302"),
    ("GET /conversations/{conversation}/delete", None, HER_QUESTION),
    ("POST /conversations/{conversation}/delete", None, HER_DELETION),
    ("GET /conversations/{conversation}/turns/{turn}/delete", None, HER_QUESTION),
    ("POST /conversations/{conversation}/turns/{turn}/delete", None, HER_DELETION),
    ("POST /receipts/{receipt}/retry", None, HER_DELETION),
    ("GET /settings/guards/clear", None, "200 200 200 200 200 200 200 403 403"),
    ("POST /settings/guards/clear", None, "302 302 302 302 302 302 302 403 403"),
    ("GET /conversations", None, ANY_PAGE),
    ("GET /conversations/{conversation}", None, HER_PAGE),
    ("GET /receipts", None, ANY_PAGE),
    ("GET /receipts/{receipt}", None, HER_PAGE),
    ("GET /receipts/{receipt}/signed", None, HER_PAGE),
    ("GET /settings/address/{address}", None, "200 403 403 403 403 403 403 403 403"),
    ("POST /memories/{watched}/investigate/end", None, "403 403 403 403 403 403 403 302 302"),
    ("GET /who-looked", None, ANY_PAGE),
    ("GET /settings", None, "200 200 200 200 200 200 200 403 403"),
    ("POST /settings/time-zone", {"zone": "Asia/Tokyo"}, "302 302 302 302 302 302 302 403 403"),
    ("POST /settings/consent", {"state": "withdrawn"}, "302 302 302 302 302 302 302 403 403"),
    ("POST /settings/processor", {"name": "Tarn AI"}, "302 302 302 302 302 302 302 403 403"),
    ("POST /settings/tokens", {"name": "Laptop"}, "200 200 200 200 200 200 200 403 403"),
    ("POST /settings/tokens/{token}/revoke", None, HER_CHANGE),
    ("GET /export", None, "200 200 200 200 200 200 200 403 200"),
    ("GET /export.csv", None, "200 200 200 200 200 200 200 403 200"),
    ("GET /import", None, "200 200 200 200 200 200 200 403 403"),
    ("POST /import", {"list": "New."}, "302 302 302 302 302 302 302 403 403"),
    ("GET /import/{imported}/undo", None, HER_QUESTION),
    ("POST /import/{imported}/undo", None, HER_DELETION),
    ("POST /settings/password", None, "422 422 422 422 403 422 422 403 403"),
    ("POST /memories/{private}/investigate", {"reason": "R"}, "403 403 403 403 403 403 403 302 302"),
]
PRICES = {"write": "0,5", "recall": "0", "export": "0", "delete": "0", "currency": "eur", "environment": "test"}
# On these, staff are themselves even while they are viewing as someone.
STAFF_PAGES = [
    ("GET /support", {"q": "odile"}, "403 403 200 200 403 200 403 200 200"),
    ("GET /support/view-as/{her}", None, "403 403 200 200 403 404 403 200 200"),
    ("POST /support/view-as/{her}", {"reason": "R"}, "403 403 302 302 403 404 403 302 302"),
    ("POST /support/view-as/{shared}", {"reason": "R"}, "403 403 302 302 403 404 403 302 302"),
    ("POST /support/end", None, "302 302 302 302 302 302 302 302 302"),
    *((f"GET /admin/{name}", None, ADMIN_PAGE) for name in ("people", "departures", "log", "log.csv", "outcomes")),
    *(
        (f"GET /admin/{name}", None, ADMIN_PAGE)
        for name in ("keys", "stores", "settings", "operations", "prices", "storage", "receipts")
    ),
    ("POST /admin/prices", PRICES, "403 403 403 302 403 302 403 403 302"),
    ("POST /admin/storage", {"storage": "disabled"}, "403 403 403 302 403 302 403 403 302"),
    ("POST /admin/settings", {"sharing": "off"}, "403 403 403 302 403 302 403 403 302"),
    ("POST /admin/people/{her}/role", {"role": "support"}, OUR_ADMIN_ACTION),
    ("GET /admin/people/{her}", None, OUR_ADMIN_PAGE),
    ("POST /admin/people/{her}/hold", {"reason": "R"}, OUR_ADMIN_ACTION),
    ("POST /admin/people/{held}/release", None, OUR_ADMIN_ACTION),
    ("POST /admin/people/{her}/access-request", {"reason": "R"}, OUR_ADMIN_PAGE),
    ("POST /admin/people/{held}/revoke-link", None, OUR_ADMIN_ACTION),
    ("GET /admin/receipts/{receipt}", None, OUR_ADMIN_PAGE),
    ("GET /admin/receipts/{receipt}/signed", None, OUR_ADMIN_PAGE),
    ("GET /admin/people/{her}/departure", None, OUR_ADMIN_PAGE),
    ("POST /admin/people/{her}/departure", {"reason": "R"}, OUR_ADMIN_ACTION),
    ("GET /admin/departures/{case}", None, OUR_ADMIN_PAGE),
    ("GET /admin/departures/{case}/erase", None, OUR_ADMIN_PAGE),
    ("POST /admin/departures/{case}/export-link", None, OUR_ADMIN_PAGE),
    *(
        (f"POST /admin/departures/{{case}}/{step}", None, OUR_ADMIN_ACTION)
        for step in ("review", "decide", "cancel", "erase")
    ),
    ("POST /admin/keys/{key}/revoke", None, OUR_ADMIN_ACTION),
    ("POST /admin/stores/{store}/retry", None, OUR_ADMIN_ACTION),
]
PUBLIC = {
    "/sign-in",
    "/sign-in/{}",
    "/sign-out",
    "/reset-password",
    "/sso",
    "/sso/{}/callback",
    "/export/{}",
    "/healthz",
    "/capabilities",
    "/language",
}
AUDITORS_PAGES = {"/admin/log", "/admin/log.csv", "/admin/receipts", "/admin/receipts/{}", "/admin/receipts/{}/signed"}

# What each route of staff or the directory leaves in the log. Under a viewing, every route leaves a row.
NO_PERSONAL_DATA = None
LOGGED = {
    "POST /impersonations": "impersonation_start",
    "POST /impersonations/{}/end": "impersonation_end",
    "POST /people/erase": "departure delete_all",
    "POST /memory/{}/delete": "delete",
    "POST /memories/{}/delete": "delete",
    "GET /memories/{}/delete": "view",
    "GET /support": "people",
    "GET /support/view-as/{}": "people",
    "POST /support/view-as/{}": "impersonation_start",
    "POST /support/end": NO_PERSONAL_DATA,  # With no viewing to end.
    "GET /admin/people": "people",
    "GET /admin/people/{}": "people",
    "POST /admin/people/{}/role": "role",
    "POST /admin/people/{}/hold": "hold",
    "POST /admin/people/{}/release": "hold_released",
    "POST /admin/people/{}/access-request": "access_request credential",
    "POST /admin/people/{}/revoke-link": "credential",
    "GET /admin/people/{}/departure": "people",
    "POST /admin/people/{}/departure": "departure",
    "GET /admin/departures": "people",
    "GET /admin/departures/{}": "list",
    "POST /admin/departures/{}/review": "impersonation_start",
    "POST /admin/departures/{}/export-link": "credential",
    "POST /admin/departures/{}/decide": "departure_decisions",
    "POST /admin/departures/{}/cancel": "departure_cancelled",
    "GET /admin/departures/{}/erase": "list",
    "POST /admin/departures/{}/erase": "delete_all",
    "GET /admin/log": "log",
    "GET /admin/log.csv": "log",
    "GET /admin/receipts": "receipts",
    "GET /admin/receipts/{}": "receipts",
    "GET /admin/receipts/{}/signed": "receipt_signed",
    **dict.fromkeys((f"POST /admin/{name}" for name in ("prices", "storage", "settings")), "setting"),
    "POST /admin/keys/{}/revoke": "credential",
    "POST /admin/stores/{}/retry": "retry",
    **dict.fromkeys(
        (
            f"GET /admin/{name}"
            for name in ("outcomes", "keys", "stores", "settings", "operations", "prices", "storage")
        ),
        NO_PERSONAL_DATA,
    ),
    # The directory is a program, and reads only what it keeps itself.
    **dict.fromkeys(("GET /Users", "GET /Users/{}", "POST /Users/.search"), NO_PERSONAL_DATA),
    **dict.fromkeys(("GET /ServiceProviderConfig", "GET /Schemas", "GET /ResourceTypes"), NO_PERSONAL_DATA),
    **dict.fromkeys(("POST /Users", "PUT /Users/{}", "PATCH /Users/{}"), "person"),
    "DELETE /Users/{}": "person departure",
}
