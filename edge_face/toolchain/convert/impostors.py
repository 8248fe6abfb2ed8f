"""Fitting one embedder's impostor statistics; `gallery.thresholds` defines them."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np
import torch

from ...arrays import Array
from ...gallery.thresholds import FALSE_NAME_RATE, FEATURE_NAMES, Impostors, Tail, combine_features
from .calibration_faces import CalibrationFaces
from .impostor_pairs import ImpostorPairs, PairSource
from .observations import Observations, fit_cohort

ENOUGH_PEOPLE = 50
USED_DEVIATIONS = (3.2, 4.1)
"""The per-pair rates of galleries of 5 and of 100 people."""
CANDIDATE_PAIR_COUNT, TAIL_PAIR_COUNT = 2000, 200
"""Of each cell's pairs: those with the highest cosines, and those that stand for its tail."""
FIT_STEPS, WORST_CELL_SHARPNESS = 120, 25
HEAVY_TAIL = 1.3
"""Without a teacher the tail is not measured, but taken to be this much wider than the bulk."""
UNSEEN_GROUP_DEVIATIONS = 0.7
"""How far a group of similar people is taken to score above the calibration faces."""
QUALITY_WEIGHTS, MAX_BULK_FACE_COUNT = (0.15, 0.3, 0.45, 0.6), 400
THRESHOLD_TOLERANCE = 1.03
"""The smallest quality weight whose clean threshold is within this factor of the best is used."""
DEFAULT_WEIGHTS, DEFAULT_LIGHTING = {"cohort": 0.25, "agreement": 0.3}, 0.1


def _fit_tail(scores: Array) -> Tail:
    """The normal tail through two high quantiles; the higher has 100 scores above it."""
    low_rate = min(max(100 / len(scores), 1e-5), 0.01)
    rates = np.array([low_rate * 20, low_rate])
    deviations = [-NormalDist().inv_cdf(rate) for rate in rates]
    spread, centre = np.polyfit(deviations, np.quantile(scores, 1 - rates), 1)
    return float(centre), float(spread)


def cover_tails(tails: list[Tail]) -> Tail:
    """One tail that is as high as any of these, over the rates that thresholds are set at."""
    highest = [max(centre + spread * z for centre, spread in tails) for z in USED_DEVIATIONS]
    spread, centre = np.polyfit(USED_DEVIATIONS, highest, 1)
    return round(float(centre), 4), round(float(spread), 4)


def _fit_lighting_effect(pair_sets: list[ImpostorPairs]) -> float:
    """How far the top percent of cosines rises in the most similar lighting, per unit."""
    cosines = np.concatenate([pairs.get_cosines(0) for pairs in pair_sets])
    similarity = np.concatenate([pairs.get_lighting() for pairs in pair_sets])
    is_similar = similarity > np.quantile(similarity, 0.998)
    rise = np.quantile(cosines[is_similar], 0.99) - np.quantile(cosines[similarity < 0.05], 0.99)
    return round(max(0.0, float(rise / similarity[is_similar].mean())), 3)


def _fit_weights(
    cells: list[ImpostorPairs], typical: Array, lighting_effect: float
) -> dict[str, float]:
    """The non-negative weights that minimize the threshold of a pair with `typical` features.

    That threshold must cover the worst cell, so this lifts the scale of each cell's high scores.
    """
    columns = []
    for pairs in cells:
        cosines, (first, second) = pairs.get_cosines(lighting_effect), pairs.is_impostor.nonzero()
        rows = np.argpartition(cosines, -CANDIDATE_PAIR_COUNT)[-CANDIDATE_PAIR_COUNT:]
        sides = pairs.first.features[first[rows]], pairs.second.features[second[rows]]
        columns.append((combine_features(*sides) - typical, cosines[rows]))
    features, top_cosines = (
        torch.tensor(np.array(c), dtype=torch.float32) for c in zip(*columns, strict=True)
    )
    weights = torch.zeros(len(FEATURE_NAMES), requires_grad=True)
    optimizer = torch.optim.Adam([weights], 0.04)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, FIT_STEPS)
    for _ in range(FIT_STEPS):
        log_scores = top_cosines.clamp(min=0.01).log() - features @ weights
        levels = log_scores.topk(TAIL_PAIR_COUNT).values.mean(1)
        optimizer.zero_grad()
        (levels * WORST_CELL_SHARPNESS).logsumexp(0).backward()
        optimizer.step()
        schedule.step()
        weights.data.clamp_(min=0)
    return {name: round(w, 4) for name, w in zip(FEATURE_NAMES, weights.tolist(), strict=True)}


def _fit_pooling_weight(source: PairSource, impostors: Impostors) -> float:
    """The weight that gives pooled references the same tail as single ones."""
    if not source.pooled:
        return DEFAULT_WEIGHTS["agreement"]
    pooled, probes = source.pooled["clean"], source.singles["clean"]
    single_level, pooled_level = (
        np.quantile(source.get_pairs(side, probes).get_scores(impostors), 0.9995)
        for side in (probes.select(pooled.rows), pooled)
    )
    disagreement = pooled.features[:, FEATURE_NAMES.index("agreement")].mean()
    return round(float(np.clip(math.log(pooled_level / single_level) / disagreement, 0, 1)), 4)


def _fit_on_groups(source: PairSource, groups: list[Array], impostors: Impostors) -> Impostors:
    everyone = np.arange(len(source.is_impostor))
    clean = [source.singles["clean"].select(group) for group in groups]
    lighting = _fit_lighting_effect([source.get_pairs(side, side) for side in clean])
    grouped = [pairs for group in groups for pairs in source.iterate_pairs(source.singles, group)]
    grouped = [pairs for pairs in grouped if pairs.is_impostor.sum() > 10 * CANDIDATE_PAIR_COUNT]
    # Most faces at a door are clean, and so are most enrollments.
    means = {name: side.features.mean(0) for name, side in source.singles.items()}
    probes = np.array([*means.values(), *[means["clean"]] * len(means)])
    typical = combine_features(means["clean"], probes).mean(0)
    impostors = replace(
        impostors, weights=_fit_weights(grouped, typical, lighting), lighting=lighting
    )
    weights = impostors.weights | {"agreement": _fit_pooling_weight(source, impostors)}
    impostors = replace(impostors, weights=weights)
    mixed = [
        *source.iterate_pairs(source.singles, everyone[::3]),
        *source.iterate_pairs(source.pooled, everyone),
    ]
    random, alike = (
        cover_tails([_fit_tail(pairs.get_scores(impostors)) for pairs in pair_sets])
        for pair_sets in (mixed, grouped)
    )
    return replace(impostors, random=random, alike=alike)


def _count_people(vectors: Array, threshold: float) -> float:
    """Each face counts as one, shared among the faces that seem to be the same person."""
    return float((1 / (vectors @ vectors.T > min(threshold, 0.999)).sum(1)).sum())


def _estimate_bulk_tails(source: PairSource, impostors: Impostors) -> list[Tail]:
    """People may repeat, which swamps the tail, so this uses the lower half of the scores."""
    face_count, tails = len(source.is_impostor), []
    min_spread = source.singles["clean"].vectors.shape[1] ** -0.5
    rows = np.arange(face_count)[:: face_count // MAX_BULK_FACE_COUNT + 1]
    for pairs in source.iterate_pairs(source.singles, rows):
        if pairs.is_impostor.any():
            low, centre = np.quantile(pairs.get_scores(impostors), [0.1587, 0.5]).tolist()
            tails.append((max(centre, 0), max(centre - low, min_spread) * HEAVY_TAIL))
    return tails


def _fit_on_bulk(
    source: PairSource, is_labelled: bool, impostors: Impostors
) -> tuple[Impostors, float]:
    """The statistics, and the estimated number of people."""
    clean = source.singles["clean"]
    typical = np.median(clean.features, 0)
    if not source.is_impostor.any():
        source.is_impostor = ~np.eye(len(source.is_impostor), dtype=bool)
    centre, spread = _estimate_bulk_tails(source, impostors)[0]
    # A high median means mostly one person, or a model that tells few apart.
    is_one_person = centre > 0.25 and not is_labelled
    person_count = 1 if is_one_person else _count_people(clean.vectors, centre + 2.5 * spread)

    def fit_tails(quality_weight: float) -> Impostors:
        weighted = replace(impostors, weights=DEFAULT_WEIGHTS | {"quality": quality_weight})
        (centre, spread), *others = _estimate_bulk_tails(source, weighted)
        spread *= 1 + 1 / math.sqrt(person_count)
        random, alike = (
            cover_tails([(centre + shift * spread, spread), *others])
            for shift in (0, UNSEEN_GROUP_DEVIATIONS)
        )
        return replace(weighted, random=random, alike=alike, lighting=DEFAULT_LIGHTING)

    # The quality term keeps clean faces from paying for a condition that the model cannot read.
    candidates = list(map(fit_tails, QUALITY_WEIGHTS))
    thresholds = np.array(
        [
            c.compute_thresholds(FALSE_NAME_RATE, 1, typical, typical, np.zeros(()))
            for c in candidates
        ]
    )
    best_index = int(np.argmax(thresholds <= thresholds.min() * THRESHOLD_TOLERANCE))
    return candidates[best_index], person_count


def fit_impostors(
    faces: CalibrationFaces,
    conditions: dict[str, Observations],
    predictor: dict[str, Any],
    cohort: Array | None,
) -> tuple[Impostors, bool]:
    """The statistics, and whether there were enough people to trust them."""
    centroids = "" if cohort is None else fit_cohort(cohort, conditions["clean"].vectors)
    impostors = Impostors((0, 1), (0, 1), cohort=centroids, face_count=len(faces))
    source = PairSource(faces, conditions, predictor, impostors)
    if faces.groups:
        return _fit_on_groups(source, faces.groups, impostors), True
    impostors, person_count = _fit_on_bulk(source, faces.is_labelled, impostors)
    return impostors, person_count >= ENOUGH_PEOPLE
