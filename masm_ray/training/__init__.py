"""Episodic meta-training, on Ray Train."""
