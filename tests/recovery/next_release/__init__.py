"""The migrations of an imagined later release, beside which today's schema is an older one."""
