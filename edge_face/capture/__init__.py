"""Images from photos, videos and cameras, as upright BGR arrays."""
