import random

import pytest

from .support import ALICE, BOB, make_cooldown, make_event, make_result, make_visit


@pytest.mark.parametrize(
    ("visits", "expected"),
    [
        ([], []),
        ([(ALICE, 0, 0), (ALICE, 0, 59)], [True, False]),
        ([(ALICE, 0, 0), (ALICE, 0, 60)], [True, True]),
        ([(ALICE, 0, 0), (BOB, 0, 1)], [True, True]),
        ([(ALICE, 0, 0), (ALICE, 0, 50), (ALICE, 0, 100)], [True, False, False]),
        ([(None, 1, 0), (None, 2, 1), (None, 1, 2), (None, 1, 99)], [True, True, False, True]),
        ([(None, 1, 0), (ALICE, 1, 1)], [True, True]),
    ],
)
def test_repeat_visits_are_suppressed_whole(visits, expected):
    cooldown = make_cooldown()
    results = [make_visit(index, *visit) for index, visit in enumerate(visits)]
    assert [cooldown.select_events(result) for result in results] == [
        result.events if is_notified else []
        for result, is_notified in zip(results, expected, strict=True)
    ]


def test_cooldown_starts_when_a_long_visit_ends():
    cooldown = make_cooldown()
    cooldown.select_events(make_result(make_event("recognized", 1, ALICE)))
    assert cooldown.select_events(make_result(make_event("left", 1, ALICE), seconds=600))
    assert not cooldown.select_events(make_visit(2, ALICE, seconds=601))


@pytest.mark.parametrize("kind", ["spoof", "inconclusive"])
def test_other_kinds_do_not_suppress_a_stranger(kind):
    cooldown = make_cooldown()
    cooldown.select_events(make_result(make_event(kind, 1), make_event("left", 1)))
    assert not cooldown.select_events(make_result(make_event(kind, 2)))
    assert cooldown.select_events(make_visit(3))


def test_zero_disables_the_cooldown():
    cooldown = make_cooldown(0)
    assert all(cooldown.select_events(make_visit(visit, ALICE)) for visit in range(3))


@pytest.mark.parametrize("seed", range(5))
def test_a_visit_is_notified_exactly_after_an_absence(seed):
    generator, cooldown, last_seen, now = random.Random(seed), make_cooldown(), {}, 0
    for visit in range(100):
        now += generator.randrange(40)
        visitor = generator.choice([(ALICE, 0), (BOB, 0), (None, 1), (None, 2)])
        is_notified = bool(cooldown.select_events(make_visit(visit, *visitor, seconds=now)))
        assert is_notified == (now - last_seen.get(visitor, -60) >= 60)
        last_seen[visitor] = now
