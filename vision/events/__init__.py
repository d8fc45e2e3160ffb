"""Motion and tampering, found in small pictures taken a few times a second."""

from vision.events.detector import EventDetector, Observation
from vision.events.features import SAMPLE_INTERVAL_S, analysis_size
from vision.events.timeline import MAX_LOOKBACK_S

__all__ = ["MAX_LOOKBACK_S", "SAMPLE_INTERVAL_S", "EventDetector", "Observation", "analysis_size"]
