"""One camera: face tracks, per-visit identification and liveness, and events."""
