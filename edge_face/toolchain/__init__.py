"""Training, conversion and scoring. Needs the `tools` extra; the runtime never imports it."""
