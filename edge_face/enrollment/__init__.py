"""Sample selection from photos, a video or a camera."""
