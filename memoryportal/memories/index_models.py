"""The tables of the search index and the vectors. All of it can be made again from the versions."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memoryportal.db.fields import RealField


class Corpus(models.Model):
    """BM25's totals for one person's, or one organisation's, namespace. The id is a fingerprint of the two."""

    id = models.BigIntegerField(primary_key=True)
    documents = models.BigIntegerField()
    length = models.BigIntegerField()


class Posting(models.Model):
    """One term of one current version. The term is a keyed fingerprint, so the index holds no words."""

    pk = models.CompositePrimaryKey("corpus", "term", "version_id")
    corpus = models.BigIntegerField()
    term = models.BigIntegerField()
    version_id = models.BigIntegerField(db_index=True)
    frequency = models.IntegerField()  # In its text.
    length = models.IntegerField()
    expires_at = models.DateTimeField(null=True)
    source_weight = models.FloatField(db_default=0)


class UnfiledPostings(models.Model):
    """One private version's postings in one row, until its corpus has enough to be worth filing by term.

    Filing them alone would change a page of the index for almost every term. A shared version's are filed at once all
    the same, so that one person's lock covers these rows. Read both tables through the routine memories_postings.
    """

    pk = models.CompositePrimaryKey("corpus", "version_id")
    corpus = models.BigIntegerField()
    version_id = models.BigIntegerField(db_index=True)
    length = models.IntegerField()
    expires_at = models.DateTimeField(null=True)
    terms = ArrayField(models.BigIntegerField())
    frequencies = ArrayField(models.IntegerField())
    source_weights = ArrayField(models.FloatField())


class IndexRebuild(models.Model):
    """While this row exists, the versions after `through` and up to `last` have an earlier release's postings."""

    through = models.BigIntegerField()
    last = models.BigIntegerField()


class Vector(models.Model):
    """What one current version means. Switching semantic recall on turns `embedding` into a pgvector column."""

    version_id = models.BigIntegerField(primary_key=True)
    corpus = models.BigIntegerField(db_index=True)
    model = models.TextField()
    size = models.IntegerField()
    embedding = ArrayField(models.FloatField())
    expires_at = models.DateTimeField(null=True)


class VectorSum(models.Model):
    """The sum of one private corpus's vectors, made anew when they change. Without it, each recall adds them up.

    A shared corpus has none, since no one lock covers its vectors.
    """

    pk = models.CompositePrimaryKey("corpus", "model")
    corpus = models.BigIntegerField()
    model = models.TextField()
    vectors = models.IntegerField()
    sum = ArrayField(RealField())


class VectorSweep(models.Model):
    """How far the job that gives every version a vector of this model has got."""

    model = models.TextField(primary_key=True)
    started_at = models.DateTimeField()
    through = models.BigIntegerField(default=0)  # A version's key.
    rewinds = models.BigIntegerField(db_default=0)  # So that a step that is under way cannot undo one.
