from django.dispatch import Signal

# Sent with `owner` and `target` by every deletion and every replay of one, in its transaction. It is for the packages
# above this one, which it cannot know of.
rows_removed = Signal()
