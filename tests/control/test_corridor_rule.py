"""The corridor rule's distances, to the millimetre. Obstacles are points: metres ahead, plus i times to the left."""

import cmath
from unittest import mock

import numpy as np
import pytest

from pi_app.control.corridor_rule import CorridorRule
from pi_app.control.motion import Motion, MotionModel, Odometer
from pi_app.control.surroundings import MOST_DOUBT_M, Surroundings
from pi_app.records import CENTRE, CameraCalibration, MotionCalibration, Setup, Stick
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.sight import Sight

LONG = MotionCalibration(width_m=0.6, front_m=0.7, rear_m=0.4, corner_radius_m=0.1, top_speed_m_s=1.8, stopping_m=1)
ROUND = MotionCalibration()
AHEAD, BACK, PIVOT = Stick(0, 0.8), Stick(0, -0.2), Stick(0.8, 0)
MARGIN_M, OVERRUN_M, MM = 0.04, 0.08, 0.001
HOLDS_S = {1.0: 0.4, 0.7: 0.3, 0.45: 0.25, 0.25: 0.2}
MODEL = MotionModel(LONG)


def odometer_at(going, chair=LONG):
    odometer = Odometer(chair, 0)
    odometer.stick = going
    odometer.advance(9)
    odometer.advance(10)
    return odometer


def look(rule, points, odometer, arrived_s=10.1, reading=0.5, curving=()):
    with mock.patch.object(Surroundings, "in_view", lambda *_: np.array(points, complex)):
        rule.look(Sight(np.full(len(points), reading), arrived_s), odometer, *curving)
    return rule


def seeing(*points, going=CENTRE, chair=LONG, **options):
    return look(CorridorRule(Setup(motion=chair)), points, odometer_at(going, chair), **options)


def at_rest(going, stick=CENTRE, hold_s=0.0):
    motion = odometer_at(going).at_worst()
    return MODEL.stopping_path(MODEL.advance(motion, stick, hold_s) if hold_s else motion)[-1]


def test_with_nothing_near_everything_is_safe():
    assert seeing().safe_share(AHEAD) == seeing(30).safe_share(AHEAD) == 1


@pytest.mark.parametrize("going", [CENTRE, Stick(0, 1)])
@pytest.mark.parametrize(("share", "next_share"), [(1.0, 0.7), (0.7, 0.45), (0.45, 0.25), (0.25, 0)])
def test_each_share_needs_room_to_be_held_and_then_to_brake(going, share, next_share):
    needed_m = LONG.front_m + at_rest(going, Stick(0, share), HOLDS_S[share]).place_m.real + OVERRUN_M + MARGIN_M
    assert seeing(needed_m + MM, going=going).safe_share(Stick(0, 1)) == share
    assert seeing(9, needed_m - MM, 1j, going=going).safe_share(Stick(0, 1)) == next_share


@pytest.mark.parametrize(
    "chair", [ROUND, MotionCalibration(0.6, 0.2, 0.7, 0.1), MotionCalibration(top_speed_m_s=0.2, stopping_m=0.1)]
)
def test_whatever_its_shape_and_speed_nothing_within_reach_is_overlooked(chair):
    model, full = MotionModel(chair), Stick(0, 1)
    travel_m = model.stopping_path(model.advance(model.steady(full), full, 0.4))[-1].place_m.real
    assert seeing(chair.front_m + travel_m + OVERRUN_M + MARGIN_M - MM, going=full, chair=chair).safe_share(full) < 1
    assert not seeing(chair.front_m + 0.5 + MARGIN_M - MM, chair=chair).way_is_open()


def test_a_long_tail_and_a_square_corner_count_in_full():
    chair = MotionCalibration(0.6, 0.1, 1.5, 0.0, top_speed_m_s=0.2, stopping_m=0.1)
    assert seeing(-1.53, chair=chair).safe_share(BACK) == seeing(0.0, chair=chair).safe_share(AHEAD) == 0


def test_what_was_out_of_reach_in_a_late_picture_still_counts():
    odometer, full = odometer_at(Stick(0, 1)), Stick(0, 1)
    odometer.at = lambda _: Motion(odometer.motion.place_m - 0.5)
    needed_m = LONG.front_m + at_rest(full, full, 0.4).place_m.real + OVERRUN_M + MARGIN_M
    assert look(CorridorRule(Setup(motion=LONG)), [needed_m + 0.5 - MM], odometer).safe_share(full) == 0.7


def test_backwards_the_rear_counts():
    needed_m = at_rest(CENTRE, BACK, 0.4).place_m.real - LONG.rear_m - MARGIN_M
    assert [seeing(needed_m + error_m).safe_share(BACK) for error_m in (-MM, MM)] == [1, 0.7]


@pytest.mark.parametrize("side", [1j, -1j])
def test_it_passes_only_what_leaves_the_margin_at_its_side(side):
    beside_m = LONG.width_m / 2 + MARGIN_M
    assert [seeing(0.9 + side * (beside_m + e)).safe_share(AHEAD) == 1 for e in (MM, -MM)] == [True, False]


def doubting(beside_m, doubt_m, other_m=-0.599j, side=1):
    """A point that even a creeping chair will pass, one on the other side, and one that it may only leave."""
    points_m = np.array([0.68 + 1j * (LONG.width_m / 2 + beside_m), other_m, -LONG.rear_m - 0.01])
    rule = seeing(*points_m.real + side * 1j * points_m.imag)
    rule._doubt_m = np.array([doubt_m, 0, 0])
    return rule


@pytest.mark.parametrize(("doubt_m", "needed_m"), [(0.01, 0.04), (0.05, 0.07)])
def test_only_creeping_straight_on_may_doubt_share_half_of_the_margin(doubt_m, needed_m):
    wide, narrow = doubting(needed_m + MM, doubt_m), doubting(needed_m - MM, doubt_m)
    assert (wide.safe_share(AHEAD), narrow.safe_share(AHEAD)) == (0.25, 0)
    assert (wide.way_is_open(0), narrow.way_is_open(0)) == (True, False)
    assert not wide.safe_share(Stick(0.001, 0.8)) and not wide.way_is_open()


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("other_m", "share"), [(-0.599j, 0.25), (-0.601j, 0), (-0.5 - 0.31j, 0.25), (-0.5 - 0.29j, 0)])
def test_it_squeezes_only_between_two_things_and_not_along_a_wall(other_m, share, side):
    assert doubting(0.071, 0.05, other_m, side).safe_share(AHEAD) == share


@pytest.mark.parametrize(
    ("chair", "centre_m", "radius_m"),
    [
        (LONG, 0.6 + 0.2j, 0.1),
        (MotionCalibration(0.6, 0.7, 0.4, corner_radius_m=0.75), 0.4, 0.3),
        (MotionCalibration(1.0, 0.5, 0.1, corner_radius_m=0.75), 0.2 + 0.2j, 0.3),
    ],
)
def test_its_corners_are_rounded_as_far_as_its_size_allows(chair, centre_m, radius_m):
    def way_is_open(error_m):
        return seeing(0.5 + centre_m + cmath.rect(radius_m + MARGIN_M + error_m, 0.7), chair=chair).way_is_open()

    assert (way_is_open(MM), way_is_open(-MM)) == (True, False)


@pytest.mark.parametrize(("share", "next_share"), [(1.0, 0.7), (0.7, 0.45)])
def test_a_pivot_swings_its_front_to_that_side(share, next_share):
    turned = cmath.rect(1, at_rest(CENTRE, Stick(0.8 * share, 0), HOLDS_S[share]).heading_rad)
    for error_m, safe in (MM, share), (-MM, next_share):
        assert seeing((0.55 - 1j * (0.3 + MARGIN_M + error_m)) * turned).safe_share(PIVOT) == safe
    assert seeing(0.32 + MARGIN_M + MM, chair=ROUND).safe_share(PIVOT) == 1


def test_what_is_already_within_the_margin_may_be_left_and_never_approached():
    for gap_m in 0.03, 0.01, -0.01:
        rule = seeing(LONG.front_m + gap_m, 2)
        assert [rule.safe_share(stick) for stick in (AHEAD, BACK)] == [0, 1]
        assert seeing(-LONG.rear_m - gap_m).safe_share(Stick(0, -0.01)) == 0
    assert seeing(0.33j, 1.5 + 0.345j).safe_share(AHEAD) == 1


@pytest.mark.parametrize(("gap_m", "share"), [(0.021, 1), (0.019, 0), (-0.2, 0)])
def test_once_even_braking_comes_within_two_centimetres_nothing_else_is_allowed(gap_m, share):
    ahead = seeing(0.6 + at_rest(AHEAD).place_m.real + 1j * (0.3 + gap_m), going=AHEAD)
    assert ahead.safe_share(AHEAD) == share


def test_each_look_forgets_what_the_last_allowed():
    rule = seeing(LONG.front_m + 0.01)
    rule.safe_share(AHEAD)
    assert look(rule, [0.9 + 0.33j], odometer_at(CENTRE), 20).safe_share(AHEAD) < 1


def test_an_obstacle_is_nearer_by_what_was_driven_since_its_picture_was_taken():
    needed_m = LONG.front_m + at_rest(AHEAD, AHEAD, 0.4).place_m.real + OVERRUN_M + MARGIN_M
    for arrived_s, is_safe in (10.07, True), (10.06, False):  # Light takes 66 ms to arrive as a frame.
        assert (seeing(needed_m + MM, going=AHEAD, arrived_s=arrived_s).safe_share(AHEAD) == 1) == is_safe


def test_it_goes_by_the_outline_where_the_detector_gives_one():
    for outline, share in (None, 0), (np.full(40, 0.75), 1):
        rule = CorridorRule(Setup())
        rule.look(Sight(np.full(40, 0.05), 10.1, outline=outline), odometer_at(CENTRE, ROUND))
        assert rule.safe_share(AHEAD) == share


@pytest.mark.parametrize(("after_s", "is_trusted"), [(0.25, True), (0.35, False)])
def test_a_thing_that_flickers_out_is_trusted_for_a_moment(after_s, is_trusted):
    assert look(seeing(1.1), [], odometer_at(CENTRE), 10.1 + after_s).way_is_open() != is_trusted


@pytest.mark.parametrize(("fov_deg", "point_m"), [(120, 0.7 + 1.62j), (60, 2.5 + 2.35j)])
@pytest.mark.parametrize(("error_m", "is_open"), [(MM, True), (-MM, False)])
def test_what_leaves_the_picture_is_remembered_with_room_for_drift(fov_deg, point_m, error_m, is_open):
    """The narrower the lens, the further off."""
    rule, odometer = CorridorRule(Setup(camera=CameraCalibration(fov_deg=fov_deg), motion=LONG)), odometer_at(CENTRE)
    look(look(rule, [point_m], odometer), [], odometer, 10.2)
    odometer.motion = Motion(point_m - 1j * (0.3 + MOST_DOUBT_M + MARGIN_M + error_m) - 0.3, turn_rad_s=1)
    odometer.at = lambda _: odometer.motion
    look(rule, [], odometer, 10.3)
    odometer.motion = Motion(odometer.motion.place_m - 0.7)
    assert look(rule, [], odometer, 10.4).way_is_open() == is_open


@pytest.mark.parametrize(
    ("chair", "curving", "reading", "carries_on"),
    [(LONG, (), 0.01, True), (LONG, (), 0.011, False), (ROUND, (True,), 0, True), (ROUND, (), 0, False)],
)
@pytest.mark.parametrize("side", [1j, -1j])
def test_a_wall_that_runs_out_of_the_picture_carries_on_for_30_cm(chair, curving, reading, carries_on, side):
    def is_passable(ahead_m, beside_m):
        point_m = ahead_m + side * beside_m
        return seeing(point_m, chair=chair, reading=reading, curving=curving).way_is_open()

    corner_m = chair.front_m - chair.corner_radius_m + 0.5
    reach_m = ((chair.corner_radius_m + MARGIN_M) ** 2 - (chair.corner_radius_m + MM) ** 2) ** 0.5
    beside_m = chair.width_m / 2 + MM
    assert is_passable(corner_m + reach_m + 0.3 + MM, beside_m)
    assert is_passable(corner_m + reach_m + 0.3 - MM, beside_m) != carries_on
    assert is_passable(corner_m + reach_m + 0.2, beside_m - MM)


@pytest.mark.parametrize("going", [CENTRE, AHEAD])
def test_the_way_is_open_from_where_its_momentum_leaves_it(going):
    creep_m = at_rest(CENTRE, Stick(0, 0.2), 0.2).place_m.real + OVERRUN_M
    for asked, length_m in ((), 0.5), ((0.0,), creep_m):
        needed_m = LONG.front_m + at_rest(going).place_m.real + length_m + MARGIN_M
        assert [seeing(needed_m + e, going=going).way_is_open(*asked) for e in (MM, -MM)] == [True, False]


def doorway(turn_rad, half_width_m, ahead_m=0.45):
    return [
        complex(ahead_m, side * (half_width_m + 0.05 * step)) * cmath.rect(1, turn_rad)
        for side in (1, -1)
        for step in range(12)
    ]


@pytest.mark.parametrize(
    ("points", "turn_rad"),
    [
        (doorway(0.18, 0.35), 0.18),
        (doorway(-0.54, 0.35), -0.54),
        (doorway(0.3, 0.42, 0.3), 0.24),
        (doorway(0.06, 0.33, 0.6), 0.06),
        (doorway(0.06, 0.42, 0.3), 0),
        (doorway(0.18, 0.33), None),
        (doorway(0, 0.3)[:12], None),
    ],
)
def test_it_finds_the_slightest_turn_that_leads_through_a_gap_and_none_along_a_wall(points, turn_rad):
    assert seeing(*points, chair=ROUND).turn_into_gap_rad() == pytest.approx(turn_rad)


@pytest.mark.parametrize(("left_m", "right_m", "side"), [(2, 1.99, -1), (2, 2, 1), (2.9, 2.8, -1), (9, 3, 1)])
def test_the_open_side_has_more_room_within_three_metres(left_m, right_m, side):
    assert seeing(*[left_m] * 20, *[right_m] * 20).open_side() == side


@pytest.mark.parametrize("stick", [None, CENTRE, Stick(0, 0.4)])
def test_the_drawn_regions_end_where_it_brakes_and_where_it_slows(stick):
    going, geometry = stick if stick and stick.y else AHEAD, CameraGeometry(Setup().camera)
    for polygon, share in zip(seeing().regions(stick), (0.25, 1.0), strict=True):
        rest = MODEL.stopping_path(MODEL.advance(MODEL.steady(going), Stick(0, going.y * share), HOLDS_S[share]))[-1]
        far_m = rest.place_m.real + OVERRUN_M + MARGIN_M
        columns_px, rows_px = geometry.to_picture(np.array([far_m, 0, 0]), np.array([0, 0.34, -0.34]))
        assert (polygon[:, 1].min(), polygon[:, 1].max()) == pytest.approx(rows_px[:2], abs=0.1)
        assert (polygon[:, 0].min(), polygon[:, 0].max()) == pytest.approx(columns_px[1:], abs=0.3)


@pytest.mark.parametrize("side", [1j, -1j])
@pytest.mark.parametrize(("nearer_m", "closer_m", "share"), [(MM, MM, 0.45), (-MM, MM, 1), (MM, -MM, 1)])
def test_what_is_only_suspected_in_its_way_slows_it_for_half_a_second_and_never_stops_it(
    side, nearer_m, closer_m, share
):
    full = Stick(0, 1)
    ahead_m = LONG.front_m + MODEL.stopping_path(MODEL.advance(MODEL.steady(full), full, 0.4))[-1].place_m.real
    point_m = ahead_m + OVERRUN_M - nearer_m + side * (LONG.width_m / 2 + MARGIN_M - closer_m)
    rule, odometer, far = CorridorRule(Setup(motion=LONG)), odometer_at(CENTRE), np.array([0.7, 0.7])
    places = {0.7: [30, 30], 0.3: [point_m, 0.8], 0.4: [30, 30]}  # Only the first bin's reading is ever in doubt.
    with mock.patch.object(Surroundings, "in_view", lambda _, readings: np.array(places[readings[0]], complex)):
        rule.look(Sight(far, 0.01), odometer)
        assert rule.safe_share(AHEAD) == 1
        for arrived_s, suspected, expected in (11, 0.3, share), (11.49, 0.4, share), (11.5, 0.4, 1):
            rule.look(Sight(far, arrived_s, suspected=np.array([suspected, 0.7])), odometer)
            assert (rule.safe_share(AHEAD), rule.safe_share(Stick(0, 0.4))) == (expected, 1)
        rule.look(Sight(far, 12, suspected=np.array([0.3, 0.7])), odometer)
        assert rule.safe_share(Stick(0, 0.41)) == (1 if share == 1 else 0.7)


@pytest.mark.parametrize(("ahead_m", "sightings", "is_held"), [(0.25, 6, True), (0.35, 6, False), (0.25, 2, False)])
def test_a_firm_thing_just_ahead_does_not_creep_away_with_its_fading_foot(ahead_m, sightings, is_held):
    surroundings, point_m = Surroundings(Setup(), 3, 2), ROUND.front_m + ahead_m
    for crept_m in [0] * sightings + [0.04, 0.08]:
        surroundings.see(np.array([point_m + 1j * crept_m]), Motion(), 1 / 15)
    assert (point_m in surroundings.around(Motion())) == is_held
