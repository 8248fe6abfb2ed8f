"""Enrolls one face for a client that manages each sample itself."""

from ..errors import EnrollmentError
from ..gallery.codec import encode_jpeg
from ..gallery.embedder import create_sample
from ..gallery.index_cache import IndexCache
from ..gallery.records import SampleInfo
from ..vision.faces import Face
from .enroll import enroll_samples
from .sample_selection import MIN_ENROLLMENT_QUALITY


def enroll_face(cache: IndexCache, name: str, face: Face) -> SampleInfo:
    """The face's sample, which is an earlier one if the person already has the same crop.

    As with `force=True`, the face is not compared with other samples. No sample is pruned,
    because the client holds their ids.
    """
    if face.quality.score < MIN_ENROLLMENT_QUALITY:
        raise EnrollmentError(f"The face is not good enough to enroll: {face.quality.flaw}.")
    gallery, crop = cache.gallery, encode_jpeg(face.crop)
    sample = create_sample(cache.embedder.file, crop, face.embedding, face.quality.score)
    cache.get_index()  # The first load is slow, so it precedes the write lock.
    with gallery.write_transaction():
        # `get_or_create_person` rejects a new name that is a UUID, which clients commonly use.
        person_id = gallery.find_person_id(name) or gallery.create_person(name)
        enrollment = enroll_samples(cache, person_id, [sample], force=True, prune=False)
        if enrollment.sample_ids:
            return gallery.get_sample(enrollment.sample_ids[0])
        samples = gallery.list_samples(person_id)
        return next(info for info in samples if gallery.get_sample_crop(info.id) == crop)
