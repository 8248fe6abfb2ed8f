"""Finding, aligning and embedding faces. Pictures are BGR arrays of bytes, as in OpenCV."""
