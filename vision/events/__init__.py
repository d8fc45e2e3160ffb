"""Motion and tampering, found in small pictures taken a few times a second."""

from vision.events.detector import (
    MAX_LOOKBACK_S,
    SAMPLE_INTERVAL_S,
    EventDetector,
    Observation,
    analysis_size,
)

__all__ = ["MAX_LOOKBACK_S", "SAMPLE_INTERVAL_S", "EventDetector", "Observation", "analysis_size"]
