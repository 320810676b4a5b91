"""A running model becomes a sweep. See docs/capture.md."""
