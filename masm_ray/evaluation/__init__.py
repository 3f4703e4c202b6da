"""Scoring models on episodes, and classifiers on labelled files."""
