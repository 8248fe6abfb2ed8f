"""The `edge-face` command. Each module imports the heavy libraries only when it runs."""
