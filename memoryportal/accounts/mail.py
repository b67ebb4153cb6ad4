import logging

from django.conf import settings
from django.core.mail import send_mail

logger = logging.getLogger(__name__)


def can_send_mail() -> bool:
    return bool(settings.EMAIL_HOST)


def send(subject: str, body: str, *, to: str) -> None:
    """A failure is logged without the address, which a server's answer can quote."""
    try:
        send_mail(subject, body, None, [to])
    except (OSError, ValueError) as error:
        cause = f"{type(error).__name__} {getattr(error, 'smtp_code', '')}".strip()
        logger.error(
            "Mail could not be sent through %s (%s); check MEMORYPORTAL_EMAIL_URL.", settings.EMAIL_HOST, cause
        )
        raise
