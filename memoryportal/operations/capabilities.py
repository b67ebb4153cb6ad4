"""What this installation can do, what it cannot, and what each of those would need first."""

from dataclasses import dataclass

from django.conf import settings
from django.utils.translation import gettext as _


@dataclass(frozen=True)
class Capability:
    name: str
    title: str
    status: str
    required_before_promotion: list[str]


def capabilities(*, has_model: bool = False) -> list[Capability]:
    switch_on = [_("Install the semantic extra, and start the server with --semantic.")]
    research = [
        _("A method that beats plain recall on unseen conversations."),
        _("Consent to learn from people’s data, and a way to unlearn what they delete."),
    ]
    return [
        Capability("lexical_recall", _("Recall by words"), "available", []),
        Capability(
            "semantic_recall",
            _("Recall by meaning"),
            *(("available", []) if settings.SEMANTIC_MODEL else ("not_deployed", switch_on)),
        ),
        Capability(
            "own_vector_storage",
            _("Your own vector storage"),
            "control_plane_only",
            [
                _("Writes, recall and verified deletion that run against it."),
                _("Tests that it keeps organisations apart."),
            ],
        ),
        Capability("learning_from_conversations", _("Learning from conversations"), "available", []),
        Capability(
            "external_language_models",
            _("External language models"),
            *(("available", []) if has_model else ("not_deployed", [_("Name a model with the command org model.")])),
        ),
        Capability(
            "customer_managed_encryption_keys",
            _("Encryption keys that you manage"),
            "not_available",
            [_("Encryption of text, search index and backups, with tested rotation and revocation.")],
        ),
        Capability("learned_surprise", _("Learned surprise"), "research", research),
        Capability("learned_traversal", _("Learned traversal"), "research", research),
        Capability("learned_mapping", _("Learned mapping"), "research", research),
        Capability("learned_personalisation", _("Learned personalisation"), "research", research),
        Capability(
            "multimodal_input",
            _("Images, sound and video as input"),
            "research",
            [_("Evidence that can point into such a file, and deletion that reaches it.")],
        ),
    ]
