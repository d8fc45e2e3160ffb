"""Fit the network that merges regions, to pictures that people have segmented."""

from vision.segmentation.training.examples import Labelled, read_labelled, study
from vision.segmentation.training.fitting import fit_model

__all__ = ["Labelled", "fit_model", "read_labelled", "study"]
