"""Assigning an index and a time to each frame, although packets are skipped and reordered."""

import heapq
import math

from .codec import Packet

TICKS_PER_SECOND = 1_000_000
MAX_REORDER_TICKS = TICKS_PER_SECOND
"""A larger backward step is a discontinuity, as in concatenated recordings."""


class Timeline:
    """Packets enter in decoding order, and leave in presentation order as frames."""

    def __init__(self, fps: float, has_reliable_pts: bool) -> None:
        self.latest_time = -math.inf
        """Seconds on the stream's clock: the maximum over the packets so far."""
        self.reference_gap = math.inf
        """If the last packet is a B frame, the seconds between the frames that enclose it."""
        self._fps, self._frame_ticks = fps, round(TICKS_PER_SECOND / fps)
        self._has_reliable_pts, self._has_b_frames = has_reliable_pts, False
        self._pending: list[tuple[int, float]] = []
        """A heap of the pts and timestamp of each packet whose frame has not left."""
        self._offset: int | None = None
        self._index, self._max_pts, self._last_advance = -1, -self._frame_ticks, math.inf
        self._last_dts = self._last_pts = self._skipped_until_pts = -math.inf
        self._last_timestamp = -math.inf
        self._last_arrival_time: float | None = None

    def add_packet(self, packet: Packet, arrival_time: float | None) -> None:
        """Rewrite `packet.pts` as ticks on a continuous clock, which its frame then inherits."""
        packet.pts = pts = self._compute_pts(packet, arrival_time)
        time, self._last_arrival_time = pts / TICKS_PER_SECOND, arrival_time
        is_b_frame = time < self.latest_time and self._has_reliable_pts
        self.reference_gap = self._last_advance if is_b_frame else math.inf
        self._has_b_frames |= is_b_frame
        if time > self.latest_time:
            self._max_pts, self._last_advance, self.latest_time = pts, time - self.latest_time, time
        # A packet that an edit list discards produces no frame.
        if not packet.is_discard and pts > self._skipped_until_pts:
            heapq.heappush(self._pending, (pts, time if arrival_time is None else arrival_time))

    def _compute_pts(self, packet: Packet, arrival_time: float | None) -> int:
        next_pts = self._max_pts + self._frame_ticks
        if packet.pts is None or not packet.time_base:
            # RTSP omits the pts of its first packet alone.
            self._has_reliable_pts &= self.latest_time == -math.inf
            if arrival_time is None or self._last_arrival_time is None:
                return next_pts
            elapsed = arrival_time - self._last_arrival_time
            return self._max_pts + max(1, round(elapsed * TICKS_PER_SECOND))
        scale = float(packet.time_base) * TICKS_PER_SECOND
        pts = round(packet.pts * scale)
        dts = pts if packet.dts is None else packet.dts * scale
        if self._offset is None or dts < self._last_dts - MAX_REORDER_TICKS:
            self._offset = next_pts - pts
        self._last_dts = dts
        return pts + self._offset

    def pop_frame(self, pts: int) -> tuple[int, float]:
        """Return a decoded frame's index and timestamp. Earlier packets count as skipped."""
        self._has_reliable_pts &= pts >= self._last_pts
        self._last_pts = pts
        # Times that are in decoding order reveal only the packets that are long overdue.
        return self._pop_until(pts if self._has_reliable_pts else pts - MAX_REORDER_TICKS)

    def skip_to_keyframe(self) -> tuple[int, float]:
        """Return the index and timestamp of the last packet, and skip all frames before it."""
        if self._has_b_frames:  # In an open GOP, the packets of the last such frames come later.
            self._index += max(0, round(self._last_advance * self._fps) - 1)
        self._skipped_until_pts = self._max_pts
        return self._pop_until(self._max_pts)

    def _pop_until(self, pts: int) -> tuple[int, float]:
        self._index += 1
        timestamp = self._last_timestamp + 1 / self._fps
        if self._pending:
            timestamp = heapq.heappop(self._pending)[1]
        while self._pending and self._pending[0][0] <= pts:
            timestamp = heapq.heappop(self._pending)[1]
            self._index += 1
        self._last_timestamp = max(self._last_timestamp, timestamp)
        return self._index, self._last_timestamp
