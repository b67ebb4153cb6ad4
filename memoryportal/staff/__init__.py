"""What support and admins can find out and change across an organisation."""
