"""Licence plates."""
