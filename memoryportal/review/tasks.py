"""The worker finds each package's jobs by this module."""

from memoryportal.review.flag_counts import count_flags as count_flags
from memoryportal.review.overview import count_again as count_again
