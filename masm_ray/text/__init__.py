"""Tokens, vocabularies and synonyms."""
