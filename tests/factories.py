import factory

from memoryportal.accounts.models import Consent, Organisation, Person
from memoryportal.accounts.people import subject_key
from memoryportal.core.ids import new_id


class OrganisationFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Organisation

    slug = factory.Sequence(lambda n: f"org-{n}")
    name = factory.LazyAttribute(lambda organisation: organisation.slug.title())


class PersonFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Person

    organisation = factory.SubFactory(OrganisationFactory)
    public_id = factory.LazyFunction(lambda: new_id("usr"))
    subject = factory.Sequence(lambda n: f"person-{n}")
    subject_key = factory.LazyAttribute(lambda person: subject_key(person.organisation, person.subject))
    consent = Consent.GRANTED
