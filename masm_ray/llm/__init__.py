"""A large language model's knowledge, as labelled texts. It knows no classifier's insides."""

from masm_ray.llm.settings import LLM

__all__ = ["LLM"]
