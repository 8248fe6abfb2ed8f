"""One module for each resource. Each defines a `blueprint`, which `app.py` registers."""
