"""What an organisation's directory may do through SCIM."""
