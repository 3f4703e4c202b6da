"""Pieces that methods are built from."""
