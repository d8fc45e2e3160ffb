"""Small generated files for the demo and the tests. Installed as `vision.media_samples`."""
