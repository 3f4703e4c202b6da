import pytest

from tests.llm.stand_in import stand_in


@pytest.fixture(autouse=True)
def own_environment(tmp_path, monkeypatch):
    """No key, and no replies from another test. The hub's cache stays where it is."""
    from huggingface_hub.constants import HF_HOME

    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("MASM_LLM_API_KEY", raising=False)


@pytest.fixture
def server():
    with stand_in() as running:
        yield running
