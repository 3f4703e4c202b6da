"""Few-shot tasks, and the sampling of episodes."""
