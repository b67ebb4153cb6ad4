"""CPython keeps its frames in blocks of 16 KB, and maps and unmaps one whenever a call crosses the end of the last.

Under pytest the product runs deep enough to do that in its loops, which cost a tenth of a test's time.
"""


def with_roomy_stack(function):
    def call(*arguments, **options):
        return function(*arguments, **options)

    # A frame of just over 512 KB gets a block of 1 MB, and the frames above it share the rest.
    call.__code__ = call.__code__.replace(co_stacksize=2**16)
    return call
