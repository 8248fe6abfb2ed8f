"""False matches between strangers of one group, such as an age or an ancestry."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...gallery.thresholds import FALSE_NAME_RATE, Impostors, compute_features
from ...vision.lighting import lighting_similarity
from ...vision.quality import MIN_USABLE_QUALITY
from .conditions import split_households
from .naming import score_naming
from .subjects import Subjects

BLOCK_ROWS = 256
MAX_ENROLLED_COUNT = 500


def compute_false_match_rate(subjects: Subjects, rows: Array, impostors: Impostors) -> float:
    """The fraction of these faces' pairs that `verify` would call one person."""
    vectors, lightings = subjects.vectors[rows], subjects.lightings[rows]
    cohort_scores = impostors.score_cohort(vectors)
    features = compute_features(subjects.qualities[rows], cohort_scores, np.ones(len(rows)))
    match_count = 0
    for start in range(0, len(rows), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        similarities = lighting_similarity(lightings[block], lightings)
        thresholds = impostors.compute_thresholds(
            FALSE_NAME_RATE, 1, features[block, None], features, similarities
        )
        match_count += int(np.triu(vectors[block] @ vectors.T >= thresholds, start + 1).sum())
    return match_count / (len(rows) * (len(rows) - 1) / 2)


def score_groups(
    directory: Path, files: list[str], subjects: Subjects, impostors: Impostors
) -> Iterator[dict[str, Any]]:
    """Each photo shows another person, and each directory above it names a group they are in."""
    groups, person = defaultdict(list), np.arange(len(files))
    for row in np.flatnonzero(subjects.qualities >= MIN_USABLE_QUALITY):
        for key in enumerate(("everyone", *Path(files[row]).relative_to(directory).parts[:-1])):
            groups[key].append(row)
    for (_, name), members in sorted(groups.items()):
        if len(rows := np.array(members)) > 1:
            enrolled = np.random.default_rng(0).permutation(rows)[:MAX_ENROLLED_COUNT]
            households = split_households(enrolled[:, None].tolist())
            scores = score_naming(subjects, subjects, person, households, impostors, rows)
            yield {
                "group": name,
                "faces": len(rows),
                "false_match_rate": compute_false_match_rate(subjects, rows, impostors),
                "strangers_named": scores.strangers_named,
            }
