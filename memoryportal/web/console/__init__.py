"""The pages for support and admins. To read someone's memories they use that person's own pages."""
