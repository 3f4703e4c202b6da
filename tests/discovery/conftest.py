import pytest

from tests.llm.conftest import own_environment  # noqa: F401
from tests.toy import toy_model


@pytest.fixture(scope="session")
def model():
    return toy_model()
