"""Following one target from a drawn box, frame by frame.

It matches what stands out from the background, so a loose box round a speck follows the speck and not the sky. Where
the target stands alone, its outline is measured, which stops drift and gives the box its size. In clutter the
remembered look hardly changes, and what moves against the background is preferred.
"""

from collections import deque
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from uavdetect.assist.speck import View, lone_things, step_for
from uavdetect.boxes import around, centres, clip, sides
from uavdetect.pictures import size_of


@dataclass(frozen=True)
class FollowRules:
    """Likenesses run from 0 to 1, and lengths are pixels of a view. A gain is the share taken over in each frame."""

    reach: float = 24
    wide_reach: float = 400
    camera_reach: float = 32
    context: float = 5  # round the target, in its remembered look
    distance_cost: float = 0.2  # of likeness, at the end of the reach
    sure: float = 0.5
    sure_in_place: float = 0.3  # for a lone thing just where the target should be
    plain: float = 0.85  # so alike that movement is not looked at
    sure_movement: float = 0.35  # where a new background has changed its look
    max_drop: float = 0.25  # below the usual likeness, where the target does not stand alone
    found_again: float = 0.7
    lead: float = 0.1  # over the runner-up, for a target that is found far from where it was
    patience: int = 20  # frames without the target before giving up
    vouching: float = 0.8  # likeness to its last clear look, for a target that is neither alone nor seen to move
    doubt_frames: int = 30  # on end with none of those, before giving up
    motion_weight: float = 1.5
    motion_lag: int = 6  # frames
    look_gain: float = 0.25
    cluttered_gain: float = 0.03
    velocity_gain: float = 0.5
    extent_gain: float = 0.2
    centring_gain: float = 0.5
    offset_gain: float = 0.1  # a box that was drawn off the target's middle slowly centres on it
    size_gain: float = 0.1
    max_growth: float = 1.5  # of the outline, in one frame; more means that it has met something else
    max_shrinking: float = 6  # these three across a cut
    max_swelling: float = 2.2
    max_fading: float = 3
    margin_weight: float = 2.5  # the looser a box was drawn, the less it grows and shrinks with the target
    eagerness: float = 1.2  # to grow: a box that is too small cuts the target
    tightening: float = 0.3  # of a box that is looser than `loose_side`


class Sighting(NamedTuple):
    xyxy: np.ndarray
    likeness: float
    jumped: bool  # so nothing is known of its way here
    vouched: bool  # otherwise it may be background, and counts only if a later one is vouched for


class Follower:
    def __init__(self, grey: np.ndarray, xyxy: np.ndarray, rules: FollowRules | None = None) -> None:
        self.rules = rules or FollowRules()
        self._drawn = self._size = sides(xyxy)
        core, self._alone = _target_in(grey, xyxy)
        self._centre, self._extent = centres(core), np.maximum(sides(core), 2.0)
        self._offset, self._velocity = centres(xyxy) - self._centre, np.zeros(2)
        view = self._view(grey, self._centre, self.rules.reach)
        if self._alone and (closer := view.outline(core)) is not None and self._fits_drawn(closer):
            self._extent = sides(closer)
        self._first_extent = self._extent if self._alone else None
        self._step, self._look = view.step, view.patch(self._centre, self._look_size(view.step))
        self._clear_look = self._look.copy()
        self._usual_likeness, self._misses, self._doubts = self.rules.sure, 0, 0
        self._seen_in, self._recent = grey, deque([grey], self.rules.motion_lag)

    @property
    def is_lost(self) -> bool:
        return self._misses > self.rules.patience or self._doubts > self.rules.doubt_frames

    def find(self, grey: np.ndarray) -> Sighting | None:
        """Look in the next frame. None if the target is not surely there."""
        rules = self.rules
        expected = self._centre + self._velocity * min(self._misses + 1, 5)
        view = self._view(grey, expected, rules.reach)
        self._refit_look(view.step)
        centre, likeness, _ = self._match(view, rules.distance_cost)
        carried = False
        if likeness < rules.plain and (not self._alone or self._misses):
            centre, likeness, carried = self._by_movement(view, expected, centre, likeness)
        earlier = self._recent[0]
        self._recent.append(grey)
        outline = self._outline(view, centre)
        if outline is not None:
            sure = likeness >= (rules.sure_in_place if self._is_near(centres(outline), expected) else rules.sure)
        elif self._alone and self._misses >= 2:  # it vanished in the open, so clutter is not it
            sure = False
        else:
            sure = carried or likeness >= max(rules.sure, self._usual_likeness - rules.max_drop)
        elsewhere = None
        if (not sure or likeness < rules.found_again) and (self._misses < 3 or self._misses % 3 == 0):
            elsewhere = self._after_a_jolt(grey, expected, likeness)
        if not sure and not elsewhere and self._misses == 2:
            elsewhere = self._after_a_cut(grey)
        if elsewhere:
            view, centre, likeness = elsewhere
            outline = self._outline(view, centre)
        elif not sure:
            self._misses += 1
            return None
        vouched = outline is not None or self._vouches(view, centre, earlier)
        self._doubts = 0 if vouched else self._doubts + 1
        self._learn(view, centre, outline, bool(elsewhere), carried)
        self._usual_likeness += rules.look_gain * (likeness - self._usual_likeness)
        self._seen_in = grey
        xyxy = clip(around(self._centre + self._offset, self._size), size_of(grey))
        return Sighting(xyxy, likeness, bool(elsewhere), vouched) if (sides(xyxy) >= 1).all() else None

    def _by_movement(
        self, view: View, expected: np.ndarray, centre: np.ndarray, likeness: float
    ) -> tuple[np.ndarray, float, bool]:
        """Prefer what moves against the background. Last comes whether only its movement shows the target."""
        rules = self.rules
        moving = view.moving(self._view(self._recent[0], expected, rules.reach + rules.camera_reach))
        other, other_likeness, _ = self._match(view, rules.distance_cost, moving)
        if np.abs(other - centre).max() > 3 * view.step and (likeness < rules.sure or self._is_near(other, expected)):
            centre, likeness = other, other_likeness
        moves = self._moves(replace(view, contrast=moving), centre)
        return centre, likeness, bool(moves and likeness < rules.sure and self._is_near(centre, expected))

    def _moves(self, moving: View, centre: np.ndarray) -> bool:
        moved = moving.patch(centre, np.array(size_of(self._look)))
        return bool(_likeness(_shape(moved), _shape(self._look))[0, 0] >= self.rules.sure_movement)

    def _vouches(self, view: View, centre: np.ndarray, earlier: np.ndarray) -> bool:
        """The remembered look slowly takes in what is there, so its likeness proves nothing in the long run."""
        rules, patch = self.rules, view.patch(centre, np.array(size_of(self._clear_look)))
        if (_likeness(patch, self._clear_look) + _likeness(_shape(patch), _shape(self._clear_look)))[
            0, 0
        ] >= 2 * rules.vouching:
            return True
        middle = view.origin + len(view.grey) * view.step / 2
        if len(view.grey) > len((wider := self._view(earlier, middle, rules.reach + rules.camera_reach)).grey):
            return False  # found by the wide search
        return self._moves(replace(view, contrast=view.moving(wider)), centre)

    def _is_near(self, centre: np.ndarray, expected: np.ndarray) -> bool:
        return bool(np.abs(centre - expected).max() < self._extent.max() / 2 + 3 + self._misses)

    def _after_a_jolt(
        self, grey: np.ndarray, expected: np.ndarray, nearby: float
    ) -> tuple[View, np.ndarray, float] | None:
        """Look far for the same thing. What was there all along is something else."""
        rules = self.rules
        view = self._view(grey, expected, min(rules.wide_reach, max(grey.shape) / self._step))
        centre, likeness, lead = self._match(view, rules.distance_cost)
        if likeness < max(rules.found_again, nearby + rules.lead) or lead < rules.lead:
            return None
        if self._match(self._view(self._seen_in, centre, rules.reach), 0)[1] > 0.7 * likeness:
            return None
        was_ever_alone = self._first_extent is not None
        return None if was_ever_alone and self._outline(view, centre) is None else (view, centre, likeness)

    def _after_a_cut(self, grey: np.ndarray) -> tuple[View, np.ndarray, float] | None:
        """The target has vanished at once. If just one new thing like it stands in the sky, that is it."""
        rules, side, peak = self.rules, self._extent.max(), np.abs(self._look).max()

        def is_alike(outline: np.ndarray, contrast: float) -> bool:
            growth = (sides(outline).max() + 4) / (side + 4)
            return 1 / rules.max_shrinking < growth < rules.max_swelling and contrast > peak / rules.max_fading

        for scale in (side, side / 3) if self._alone else ():
            if now := [outline for outline, contrast in lone_things(grey, scale) if is_alike(outline, contrast)]:
                before = (centres(outline) for outline, _ in lone_things(self._seen_in, scale))
                others = [place for place in before if np.abs(place - self._centre).max() > side]
                near = scale + rules.camera_reach
                new = [each for each in now if all(np.abs(centres(each) - place).max() > near for place in others)]
                if len(new) != 1:
                    return None
                centre, self._extent = centres(new[0]), np.maximum(sides(new[0]), 2)
                view = self._view(grey, centre, rules.reach)
                self._step, self._look = view.step, view.patch(centre, self._look_size(view.step))
                return view, centre, rules.sure
        return None

    def _learn(self, view: View, centre: np.ndarray, outline: np.ndarray | None, jumped: bool, carried: bool) -> None:
        rules, self._alone = self.rules, outline is not None
        if outline is not None:
            centre = centre + rules.centring_gain * (centres(outline) - centre)
            self._offset = self._offset * (1 - rules.offset_gain)
            self._resize(sides(outline), 1 if jumped else rules.size_gain)
        moved = (centre - self._centre) / (self._misses + 1)
        self._velocity = np.zeros(2) if jumped else self._velocity + rules.velocity_gain * (moved - self._velocity)
        self._centre, self._misses = centre, 0
        gain = rules.look_gain if self._alone or carried else rules.cluttered_gain
        self._look += gain * (view.patch(centre, np.array(size_of(self._look))) - self._look)
        if self._alone:
            self._clear_look = self._look.copy()

    def _resize(self, extent: np.ndarray, gain: float) -> None:
        """Keep the box as loose or as tight as it was drawn."""
        rules = self.rules
        if self._first_extent is None:
            self._first_extent = self._extent = extent
        self._extent = self._extent * np.clip(extent / self._extent, 0.6, 1.6) ** rules.extent_gain
        room = self._drawn - self._first_extent
        margin = rules.margin_weight * max(room.mean(), 6)
        growth = np.log((self._extent + margin) / (self._first_extent + margin))
        growth = np.where(growth > 0, rules.eagerness * growth, growth)
        wanted = self._drawn * np.exp(0.7 * growth + 0.3 * growth.mean())
        wanted = wanted * np.minimum(loose_side(self._extent) / wanted, 1) ** rules.tightening
        wanted = np.maximum(wanted, self._extent + np.minimum(room, 0))
        self._size = self._size + gain * (wanted - self._size)

    def _outline(self, view: View, centre: np.ndarray) -> np.ndarray | None:
        outline = view.outline(around(centre, self._extent))
        if outline is None or self._first_extent is None:
            return outline if outline is not None and self._fits_drawn(outline) else None
        grown = np.sqrt(sides(outline).prod()) > self.rules.max_growth * np.sqrt(self._extent.prod()) + 4
        return None if grown else outline

    def _fits_drawn(self, outline: np.ndarray) -> bool:
        return bool((sides(outline) < 1.1 * self._drawn + 4).all())

    def _view(self, grey: np.ndarray, middle: np.ndarray, reach: float) -> View:
        side = self._extent.max()
        return View.of(grey, middle, side / 2 + (reach + self.rules.context + 2) * step_for(side), side)

    def _look_size(self, step: float) -> np.ndarray:
        return np.round(self._extent / step / 2 + self.rules.context).astype(int) * 2 + 1

    def _refit_look(self, step: float) -> None:
        """Keep the remembered look at the view's scale and the target's size."""
        size = self._look_size(step)
        if step != self._step or tuple(size) != size_of(self._look):
            scale = self._step / step
            shift = (size - 1) / 2 - scale * (np.array(size_of(self._look)) - 1) / 2
            self._look = cv2.warpAffine(self._look, np.column_stack([scale * np.eye(2), shift]), size.tolist())
            self._step = step

    def _match(
        self, view: View, distance_cost: float, moving: np.ndarray | None = None
    ) -> tuple[np.ndarray, float, float]:
        """Return the likeliest place, its likeness, and its lead over any other place.

        Half of the likeness ignores the sign and the detail: a bird flaps, and a drone is dark before a cloud.
        """
        shape = _shape(self._look)
        likeness = (_likeness(view.contrast, self._look) + _likeness(_shape(view.contrast), shape)) / 2
        merit = likeness - distance_cost * _remoteness(likeness.shape)
        if moving is not None:
            merit += self.rules.motion_weight * _likeness(_shape(moving), shape)
        _, best, _, (x, y) = cv2.minMaxLoc(merit)
        height, width = self._look.shape
        merit[max(0, y - height // 2) : y + height // 2 + 1, max(0, x - width // 2) : x + width // 2 + 1] = -1
        place = np.array([x + _peak(likeness[y], x) + width / 2, y + _peak(likeness[:, x], y) + height / 2])
        return view.origin + place * view.step, float(likeness[y, x]), best - float(merit.max())


def loose_side(extent: np.ndarray) -> np.ndarray:
    """The sides of a box that is drawn by eye, without zooming in, round a thing of this extent."""
    return 1.25 * extent + 17


def _target_in(grey: np.ndarray, xyxy: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return the tight box of the thing in a drawn box, and whether it stands alone."""
    drawn = sides(xyxy)
    for side in (drawn.max(), drawn.max() / 3):  # shrinking a wide box can hide a faint speck
        view = View.of(grey, centres(xyxy), 2 * drawn.max() + 24, side)
        outline = view.outline(xyxy)
        if outline is not None and (np.abs(outline.reshape(2, 2) - centres(xyxy)) < 0.55 * drawn + 2).all():
            return outline, True
    return view.core(xyxy), False


@lru_cache(16)
def _remoteness(shape: tuple[int, ...]) -> np.ndarray:
    """From the middle of a view. It is flat there, or the box would slide along a contrail."""
    ys, xs = (np.linspace(-1, 1, length, dtype=np.float32) for length in shape)
    return np.maximum(np.sqrt(xs**2 + ys[:, None] ** 2) - 0.1, 0)


def _shape(contrast: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(np.abs(contrast), (5, 5), 1.2)


def _likeness(picture: np.ndarray, look: np.ndarray) -> np.ndarray:
    """2ab / (a² + b²) at each place. Unlike a correlation, it also asks for the same strength."""
    energy = cv2.sqrBoxFilter(picture, -1, size_of(look), anchor=(0, 0), normalize=False)
    shared = cv2.matchTemplate(picture, look, cv2.TM_CCORR)
    return 2 * shared / (energy[: shared.shape[0], : shared.shape[1]] + (float(np.square(look).sum()) + 1e-3))


def _peak(values: np.ndarray, index: int) -> float:
    """How far the top of a parabola through three values lies from the middle one."""
    if not 0 < index < len(values) - 1:
        return 0.0
    before, top, after = values[index - 1 : index + 2].tolist()
    bend = before - 2 * top + after
    return min(max((before - after) / (2 * bend), -0.5), 0.5) if bend < 0 else 0.0
