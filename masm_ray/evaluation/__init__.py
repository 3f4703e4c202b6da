"""Scoring models on episodes."""
