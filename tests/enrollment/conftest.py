import pytest

from edge_face.enrollment.enroll import enroll_samples

from .support import SyntheticFaces


@pytest.fixture
def faces(recognizer):
    return SyntheticFaces(recognizer.models.embedder.file)


@pytest.fixture
def enroll(recognizer, faces):
    """Enrolls one batch of synthetic samples, without the conflict checks."""

    def enroll(name, identity, count, **options):
        samples = faces.draw_samples(identity, count, **options)
        return enroll_samples(recognizer.index_cache, name, samples, force=True)

    return enroll
