"""Which of a person's records deserve their attention, and the check-up that goes through them."""
