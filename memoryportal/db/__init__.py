"""What the product needs from PostgreSQL that the ORM does not offer."""
