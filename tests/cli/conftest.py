import pytest


@pytest.fixture
def installation(installation):
    """Here each command imports the product for itself."""
    installation.preloaded = False
    return installation
