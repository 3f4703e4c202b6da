"""Results as a file for people, and the decisions that they write into it."""
