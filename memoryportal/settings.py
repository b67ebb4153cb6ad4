"""Django's settings, from the environment. docs/configuration.md lists the variables."""

import os
from datetime import time
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import psycopg
from csp.constants import NONE, SELF
from psycopg.conninfo import conninfo_to_dict

from memoryportal.core.errors import Invalid
from memoryportal.host import home
from memoryportal.localdb.cluster import Cluster

_package = Path(__file__).resolve().parent
# The wheel carries templates, static files and translations inside the package; a checkout has them beside it.
ASSETS = _package / "assets" if (_package / "assets").is_dir() else _package.parent

# As an installed app, it would slow the start of every command. Only the API's page needs its files.
_NINJA = Path(str(getattr(find_spec("ninja"), "origin", ""))).parent

SECRET_KEY = home.secret_key()
DEBUG = False
PUBLIC_URL = home.public_url()
if not PUBLIC_URL.startswith(("http://", "https://")) or PUBLIC_URL.count("/") > 2:
    raise Invalid("MEMORYPORTAL_URL must be an address with no path, such as https://memory.example.")
_rate_limit = os.environ.get("MEMORYPORTAL_RATE_LIMIT") or "6000"
if not _rate_limit.isdecimal():
    raise Invalid("MEMORYPORTAL_RATE_LIMIT must be a number of requests a minute, or 0 for no limit.")
RATE_LIMIT = int(_rate_limit)
WEB_THREADS = 8

INSTALLED_APPS = [
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.staticfiles",
    "django_htmx",
    "template_partials",
    "procrastinate.contrib.django",
    "memoryportal.db",
    "memoryportal.ledger",
    "memoryportal.audit",
    "memoryportal.operations",
    "memoryportal.accounts",
    "memoryportal.conversations",
    "memoryportal.memories",
    "memoryportal.deletion",
    "memoryportal.review",
    "memoryportal.learning",
    "memoryportal.transfer",
    "memoryportal.alerts",
    "memoryportal.departures",
    "memoryportal.recovery",
    "memoryportal.web",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "memoryportal.web.middleware.never_stored",
    "memoryportal.api.middleware.api_first",
    "csp.middleware.CSPMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "memoryportal.web.middleware.limited_uploads",
    "memoryportal.web.sent_twice.forms_act_once",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "memoryportal.urls"
WSGI_APPLICATION = "memoryportal.wsgi.application"

PRIVATE_CLUSTER = None if os.environ.get("DATABASE_URL") else Cluster(home.home_folder())
try:
    _database = PRIVATE_CLUSTER.address if PRIVATE_CLUSTER else conninfo_to_dict(os.environ["DATABASE_URL"])
    _name = _database.pop("dbname")
except (psycopg.ProgrammingError, KeyError):
    raise Invalid("DATABASE_URL must name a PostgreSQL database, as in postgres://user:password@host/name.") from None
DATABASES = {
    "default": {
        "NAME": _name,
        "ENGINE": "django.db.backends.postgresql",
        # Each thread keeps one connection, with its cached plans. A pool would wait, and back off, where this fails at
        # once and reconnects with the next request.
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "DISABLE_SERVER_SIDE_CURSORS": True,  # They do not survive PgBouncer in transaction mode.
        "OPTIONS": {
            "connect_timeout": 2,
            # A host that vanishes is given up on in about five seconds, where the system would take minutes.
            **{"tcp_user_timeout": 5_000, "keepalives_idle": 2, "keepalives_interval": 1, "keepalives_count": 3},
            # Values travel apart from the statement, so a server that logs a failed statement logs no text.
            "server_side_binding": True,
            **_database,
        },
    }
}
PROCRASTINATE_AUTODISCOVER_MODULE_NAME = ""  # The worker alone imports every job.
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

LEDGER = Path(os.environ.get("MEMORYPORTAL_LEDGER") or home.home_folder() / "ledger").expanduser().resolve()
UPLOADS = Path(os.environ.get("MEMORYPORTAL_UPLOADS") or home.home_folder() / "uploads").expanduser().resolve()
LARGEST_UPLOAD = 1024**3

# The scrub locks tables, so on someone else's server it waits to be given a time.
_scrub_at = os.environ.get("MEMORYPORTAL_SCRUB_AT") or ("03:00" if PRIVATE_CLUSTER else "off")
try:
    SCRUB_AT = None if _scrub_at == "off" else time.fromisoformat(_scrub_at)
except ValueError:
    raise Invalid("MEMORYPORTAL_SCRUB_AT must be a time of day in UTC, such as 03:00, or off.") from None

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_semantic = os.environ.get("MEMORYPORTAL_SEMANTIC", "").strip()
_SWITCH = {
    **dict.fromkeys(("", "0", "off", "false"), None),
    **dict.fromkeys(("1", "on", "true"), DEFAULT_MODEL),
}
SEMANTIC_MODEL = _SWITCH.get(_semantic.lower(), _semantic)  # A name on the Hugging Face hub, or a folder.

TRUSTED_PROXIES = home.trusted_proxies()
_mail = urlsplit(os.environ.get("MEMORYPORTAL_EMAIL_URL", ""))
_MAIL_PORTS = {"": 25, "smtp": 25, "smtp+tls": 587, "smtps": 465}
if _mail.scheme not in _MAIL_PORTS or bool(_mail.geturl()) != bool(_mail.hostname):
    raise Invalid("MEMORYPORTAL_EMAIL_URL must be as in smtp+tls://user:password@host:587?from=portal@example.org.")
EMAIL_HOST, EMAIL_PORT, EMAIL_TIMEOUT = _mail.hostname or "", _mail.port or _MAIL_PORTS[_mail.scheme], 20
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = unquote(_mail.username or ""), unquote(_mail.password or "")
EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.scheme == "smtp+tls", _mail.scheme == "smtps"
DEFAULT_FROM_EMAIL = dict(parse_qsl(_mail.query)).get("from", f"memoryportal@{urlsplit(PUBLIC_URL).hostname}")

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
# Django's session only carries the state of a trip to an OpenID provider. A sign-in is a Credential.
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
SESSION_COOKIE_NAME, SESSION_COOKIE_AGE = "memoryportal_sso", 600

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates", _NINJA / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.l10n",
                "template_partials.templatetags.partials",
                "memoryportal.web.tags",
                "memoryportal.web.constant_tags",
            ],
        },
    }
]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static", _NINJA / "static"]
WHITENOISE_USE_FINDERS = True  # So there is no collectstatic step.

LANGUAGE_CODE = "en-gb"
LANGUAGES = [("en-gb", "English"), ("de", "Deutsch"), ("es", "Español"), ("ar", "العربية")]
LANGUAGE_COOKIE_NAME, LANGUAGE_COOKIE_AGE, LANGUAGE_COOKIE_SAMESITE = "memoryportal_language", 365 * 86_400, "Lax"
LOCALE_PATHS = [ASSETS / "locale"]
TIME_ZONE = "UTC"
USE_TZ = True
USE_THOUSAND_SEPARATOR = True  # A number in an attribute or an address needs `unlocalize`.

# No link is ever built from the Host header, so any name may reach the server.
ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
CSRF_COOKIE_HTTPONLY = True
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = IS_HTTPS = PUBLIC_URL.startswith("https://")
SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS = 365 * 86_400 if IS_HTTPS else 0, True
SILENCED_SYSTEM_CHECKS = ["security.W021"]  # Whether a domain joins the browsers' preload list is its owner's choice.
SECURE_SSL_REDIRECT, SECURE_SSL_HOST = IS_HTTPS, urlsplit(PUBLIC_URL).netloc
CSRF_FAILURE_VIEW = "memoryportal.web.failures.stale_form"
DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 1024 * 1024
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"content_free": {"()": "memoryportal.host.logs.ContentFreeFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "content_free"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "psycopg": {"level": "ERROR"},
        "memoryportal.memories.index_rebuild": {"level": "INFO"},
    },
}
