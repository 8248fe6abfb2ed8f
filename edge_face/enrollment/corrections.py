"""What a user does with logged visits: group, name, correct and dismiss them, and undo that."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..arrays import Array
from ..errors import EnrollmentError, GalleryError, PersonError
from ..gallery.backfill import fill_vectors, get_describer
from ..gallery.clustering import cluster
from ..gallery.codec import decode_crop
from ..gallery.edits import record_edit, undo_edit, update_visits
from ..gallery.embedder import DescribeCrop, create_sample
from ..gallery.index_cache import IndexCache
from ..gallery.records import PersonReference, Sample
from ..gallery.visit_records import Visit, VisitReference
from ..gallery.visits import VisitLog
from .enroll import Enrollment, describe_enrollment, enroll_samples
from .pruning import prune_samples
from .sample_selection import MAX_SAMPLES, MIN_ENROLLMENT_QUALITY


class Naming(NamedTuple):
    enrollment: Enrollment
    edit_id: int


class Corrections:
    """Each change returns an edit id, for `undo`."""

    def __init__(self, cache: IndexCache, describe: DescribeCrop | None = None) -> None:
        self._cache, self._gallery, self.log = cache, cache.gallery, VisitLog(cache.gallery)
        self._describe = get_describer(cache, describe)

    def describe_visits(self, visits: Iterable[Visit]) -> dict[int, tuple[Array, float]]:
        """This model's vector and quality, by id, for each visit that has an intact image."""
        qualities = {visit.id: visit.quality for visit in visits if visit.quality is not None}
        vectors = self.log.read_vectors(self._cache.embedder.file, qualities)
        descriptions = {key: (vector, qualities[key]) for key, vector in vectors.items()}
        for visit_id in qualities.keys() - vectors.keys():
            try:
                vector, quality = self._describe(decode_crop(self.log.get_crop(visit_id)))
            except (GalleryError, PersonError):  # The image is damaged, or has expired meanwhile.
                continue
            descriptions[visit_id] = vector, quality.score
        return descriptions

    def _create_sample(self, visit_id: int, vector: Array, quality: float) -> Sample:
        return create_sample(
            self._cache.embedder.file, self.log.get_crop(visit_id), vector, quality
        )

    def _create_corrections(self, visits: list[Visit]) -> dict[int, Sample]:
        return {
            visit_id: dataclasses.replace(
                self._create_sample(visit_id, *description), is_them=False
            )
            for visit_id, description in self.describe_visits(visits).items()
        }

    def _store_corrections(self, visits: list[Visit], corrections: dict[int, Sample]) -> None:
        for visit in visits:
            if visit.person_id and visit.id in corrections:
                self._gallery.add_samples(visit.person_id, [corrections[visit.id]])

    def group_visits(self, visits: list[Visit]) -> list[list[Visit]]:
        """Cluster unnamed visits by face, largest group first. Split visits keep their groups."""
        descriptions = self.describe_visits(visit for visit in visits if visit.group_id is None)
        labels = cluster(descriptions.values(), self._cache.impostors, one_camera=True)
        label_by_id, groups = dict(zip(descriptions, labels, strict=True)), defaultdict(list)
        for visit in visits:
            key = visit.group_id, label_by_id.get(visit.id)
            groups[(-visit.id, None) if key == (None, None) else key].append(visit)
        return sorted(groups.values(), key=len, reverse=True)

    def name_visits(
        self, visit_ids: Iterable[VisitReference], name: PersonReference, *, force: bool = False
    ) -> Naming:
        """Enroll the best crops, name every visit, and correct any other name they had."""
        visits = list(map(self.log.get_visit, visit_ids))
        descriptions = self.describe_visits(visits)
        best_ids = sorted(descriptions, key=lambda key: -descriptions[key][1])[:MAX_SAMPLES]
        samples = [
            self._create_sample(visit_id, *descriptions[visit_id])
            for visit_id in best_ids
            if descriptions[visit_id][1] >= MIN_ENROLLMENT_QUALITY
        ]
        person_id = self._gallery.find_person_id(name)
        if not samples and person_id is None:
            raise EnrollmentError(
                f"No visit has an image of quality {MIN_ENROLLMENT_QUALITY} or more, which is "
                "needed to enroll a new person. Wait for a closer visit."
            )
        misnamed = [visit for visit in visits if visit.person_id not in (None, person_id)]
        corrections = self._create_corrections(misnamed)
        fill_vectors(self._cache, self._describe)
        with record_edit(self._gallery, [visit.id for visit in visits]) as edit:
            self._store_corrections(misnamed, corrections)
            if samples:
                # `undo` cannot restore a pruned sample, so only an earlier excess is removed.
                if person_id is not None:
                    prune_samples(self._gallery, person_id, self._cache.embedder.file)
                enrollment = enroll_samples(self._cache, name, samples, force=force, prune=False)
            else:
                enrollment = describe_enrollment(self._cache, name)
            update_visits(
                self._gallery,
                edit.visit_ids,
                person_id=enrollment.person_id,
                outcome="recognized",
                reason=None,
                is_edited=True,
                is_dismissed=False,
            )
        return Naming(enrollment, edit.id)

    def reject_name(self, visit_id: VisitReference) -> int:
        """Remove the name from the visit, and stop that face from getting it again."""
        visit = self.log.get_visit(visit_id)
        if visit.person_id is None:
            raise PersonError("That visit has no name.")
        corrections = self._create_corrections([visit])
        with record_edit(self._gallery, [visit.id]) as edit:
            self._store_corrections([visit], corrections)
            update_visits(
                self._gallery,
                [visit.id],
                person_id=None,
                outcome="unknown",
                reason="corrected",
                is_edited=True,
            )
        return edit.id

    def dismiss_visits(self, visit_ids: Iterable[VisitReference]) -> int:
        """Mark visits as of no interest. They stay in the log."""
        with record_edit(self._gallery, self._resolve_ids(visit_ids)) as edit:
            update_visits(self._gallery, edit.visit_ids, is_dismissed=True)
        return edit.id

    def split_visits(self, visit_ids: Iterable[VisitReference]) -> int:
        """Move visits to a group of their own."""
        with record_edit(self._gallery, self._resolve_ids(visit_ids)) as edit:
            update_visits(self._gallery, edit.visit_ids, group_id=edit.id)
        return edit.id

    def undo(self, edit_id: int) -> None:
        undo_edit(self._gallery, edit_id)

    def _resolve_ids(self, visit_ids: Iterable[VisitReference]) -> list[int]:
        return [self.log.get_visit(visit_id).id for visit_id in visit_ids]
