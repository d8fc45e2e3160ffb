"""Trained weights, each with a card. Installed as `vision.models`."""
