"""Verification in LFW's manner: pairs in ten folds."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...arrays import Array
from ...errors import DataError

FOLD_COUNT, PAIR_COUNT = 10, 6000
Verifier = Callable[[Array, Array], Array]
"""Scores pairs of vectors, from -1 to 1."""


def compute_cosine(first: Array, second: Array) -> Array:
    return np.asarray((first * second).sum(-1))


@dataclass(frozen=True)
class Pairs:
    first: Array
    second: Array
    """Indices into the list of photos."""
    is_same: Array

    def score(self, vectors: Array, verifier: Verifier = compute_cosine) -> Array:
        """A missed face has a NaN vector, and its pairs get the worst score possible."""
        first, second = vectors[self.first], vectors[self.second]
        is_missed = np.isnan(first[:, 0] + second[:, 0])
        scores = verifier(np.nan_to_num(first), np.nan_to_num(second))
        return np.where(is_missed, np.where(self.is_same, -2, 2), scores)


def read_pairs(path: Path, files: list[str]) -> Pairs:
    """Lines of `name 1 2` or `name 1 other 2`, for photos called `name_0001`."""
    rows_by_stem = {Path(file).stem: index for index, file in enumerate(files)}
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise DataError(f"{path} is not in UTF-8. Save it again with that encoding.") from None
    rows: list[tuple[int, int, bool]] = []
    for number, line in enumerate(lines, 1):
        fields = line.split()
        if all(word.isdigit() for word in fields) and not (fields and rows):
            continue  # A blank line, or the heading's counts.
        if len(fields) == 3:
            fields.insert(2, fields[0])
        try:
            name, first_number, other, second_number = fields
            photos = (
                rows_by_stem[f"{name}_{int(first_number):04}"],
                rows_by_stem[f"{other}_{int(second_number):04}"],
            )
        except ValueError:
            raise DataError(
                f"{path}, line {number}: expected `name 1 2` or `name 1 other 2`."
            ) from None
        except KeyError as error:
            raise DataError(f"{path}, line {number}: there is no photo called {error}.") from None
        rows.append((*photos, name == other))
    if len(rows) < FOLD_COUNT or len({row[2] for row in rows}) < 2:
        raise DataError(f"{path} needs at least {FOLD_COUNT} pairs, both matched and mismatched.")
    return Pairs(*map(np.array, zip(*rows, strict=True)))


def group_by_person(person: Array) -> list[list[int]]:
    people = defaultdict(list)
    for index, identity in enumerate(person.tolist()):
        people[identity].append(index)
    return list(people.values())


def draw_random_pairs(person: Array) -> Pairs:
    """Matched and mismatched pairs in turn, with each person as likely as any other."""
    rng, people = np.random.default_rng(0), group_by_person(person)
    repeated = [photos for photos in people if len(photos) > 1]
    if not repeated or len(people) < 2:
        raise DataError("Scoring needs photos as DIR/<person>/: two people, one with two photos.")
    rows = []
    for _ in range(min(PAIR_COUNT // 2, 10 * len(person))):
        rows.append((*rng.choice(repeated[rng.integers(len(repeated))], 2, replace=False), True))
        rows.append(
            (*(rng.choice(people[i]) for i in rng.choice(len(people), 2, replace=False)), False)
        )
    return Pairs(*map(np.array, zip(*rows, strict=True)))


def cross_validate(scores: Array, is_same: Array) -> tuple[float, float]:
    """Accuracy and its standard error. Each fold's threshold is chosen on the other nine."""
    is_correct = (scores > np.linspace(-1, 1, 1001)[:, None]) == is_same
    accuracies = []
    for fold in np.array_split(np.arange(len(scores)), FOLD_COUNT):
        others = is_correct.sum(1) - is_correct[:, fold].sum(1)
        best = np.flatnonzero(others == others.max())
        accuracies.append(is_correct[best[len(best) // 2], fold].mean())
    return float(np.mean(accuracies)), float(np.std(accuracies, ddof=1) / np.sqrt(FOLD_COUNT))


def compute_validation_rate(scores: Array, is_same: Array, false_accepts: float | Array) -> Array:
    """VAL: the fraction of matched pairs accepted at a false-accept rate."""
    impostor_scores = -np.sort(
        -scores[~is_same & (scores < 2)]
    )  # A missed face is accepted as nobody.
    thresholds = impostor_scores[
        np.minimum(
            np.multiply(false_accepts, len(impostor_scores)), len(impostor_scores) - 1
        ).astype(int)
    ]
    return np.asarray((scores[is_same] > np.asarray(thresholds)[..., None]).mean(-1))
