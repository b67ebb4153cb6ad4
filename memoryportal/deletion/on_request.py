"""Every deletion that someone asks for. A page gives one request first to `plan_deletion`, and then to `delete`."""

from memoryportal.accounts.holds import require_no_hold
from memoryportal.accounts.models import Person
from memoryportal.accounts.people import lock_person
from memoryportal.accounts.principal import Ability, Principal
from memoryportal.core.errors import Conflict, NotFound
from memoryportal.deletion.carrying_out import carry_out, log_deletion
from memoryportal.deletion.models import DeletionKind, Receipt
from memoryportal.deletion.plan import Plan, Target, make_plan
from memoryportal.deletion.receipts import ReceiptView, show_receipt
from memoryportal.deletion.stages import try_caches
from memoryportal.metering.attempts import Attempt, operation
from memoryportal.operations.models import Operation


class Request:
    def owner(self, principal: Principal) -> Person:
        return principal.person

    def target(self, principal: Principal, owner: Person) -> Target | Receipt:
        """What it comes to now; or the receipt, if it has been done already."""
        raise NotImplementedError


class PlanChanged(Conflict):
    code = "matches_changed"


def plan_deletion(principal: Principal, request: Request) -> Plan:
    principal.require(Ability.DELETE)
    owner = request.owner(principal)
    target = request.target(principal, owner)
    if isinstance(target, Receipt):
        raise NotFound("This has been deleted already.")
    require_no_hold(owner)
    return make_plan(owner, target)


def delete(principal: Principal, request: Request, *, seal: str | None = None) -> ReceiptView:
    """With the `seal` of the plans that were shown, nothing else goes.

    The deletion, its receipt, its event and its log row commit together, or not at all.
    """
    with operation(principal, Operation.DELETE) as attempt:
        principal.require(Ability.DELETE)
        owner = lock_person(request.owner(principal))
        target = request.target(principal, owner)
        if isinstance(target, Receipt):
            receipt, attempt.replayed = target, True
        else:
            plan = make_plan(owner, target)
            if seal is not None and not plan.is_within(seal):
                raise PlanChanged("What would go has changed since it was shown; ask again.")
            receipt = carry_out(principal, plan)
            _note_place(attempt, plan)
        log_deletion(principal, receipt, replayed=attempt.replayed)
        shown = show_receipt(principal, receipt)
    tried = try_caches(receipt)
    return shown if tried is receipt else show_receipt(principal, tried)


def _note_place(attempt: Attempt, plan: Plan) -> None:
    """A colleague's namespace would hint at who they are."""
    attempt.namespace = plan.target.namespace
    if plan.target.kind in (DeletionKind.RECORD, DeletionKind.VERSION) and plan.versions:
        attempt.scope = plan.versions[0].scope
        attempt.namespace = plan.versions[0].namespace if attempt.principal.is_about(plan.owner.pk) else None
