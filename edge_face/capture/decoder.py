"""Turning packets into frames, and decoding only keyframes while the scene is idle.

The packets since the last decoded frame are kept. When a keyframe differs from the previous one, or
the packets grow, they are decoded after all, so that the start of the change is not lost.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import av

from .activity import ChangeDetector, PacketSizeMonitor
from .codec import DecodedFrame, Packet, StreamCodec
from .frame import CaptureSettings, Frame
from .timeline import Timeline

DEFAULT_FPS = 25.0
SKIPPABLE_CODECS = ("h264", "hevc", "mjpeg")
MAX_UNOBSERVED_DURATION = 2.02
"""Seconds. Anyone in view for 2 s is in a decoded frame; 60 frames at 29.97 fps take 2.002 s."""
MIN_STILL_DURATION = 1.0
"""Seconds of decoded frames without a change, before skipping starts."""
COMPARISON_INTERVAL = 0.25
"""Seconds between comparisons of decoded frames."""
MIN_KEYFRAME_INTERVAL = 0.45
"""Seconds between decoded keyframes while skipping. In MJPEG every frame is a keyframe."""
MAX_BACKLOG_PACKETS = 2000
MIN_FPS_FRACTION = 0.7
"""B frames are skipped only where the other frames alone give this fraction of `max_fps`."""


class VideoDecoder:
    def __init__(
        self, stream: av.VideoStream, settings: CaptureSettings, thread_count: int
    ) -> None:
        self.fps = float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)
        self.codec = StreamCodec(stream, thread_count)
        self._settings = settings
        # AVI stores no pts, and FFmpeg's guesses are in decoding order.
        self._timeline = Timeline(self.fps, has_reliable_pts=stream.container.format.name != "avi")
        self._sizes = PacketSizeMonitor()
        self._backlog: list[Packet] | None = None
        """The packets that the codec has not received, or None if nothing is being skipped."""
        self._delivered_pts: int | None = None
        """The pts of the backlog's first keyframe, whose frame was already delivered."""
        self._keyframe_time: float | None = None
        self._keyframe_interval = 0.0
        self._still_since = math.inf
        self._comparison_time = self._resume_time = -math.inf

    @cached_property
    def _detector(self) -> ChangeDetector:
        rotation = (self.codec.rotation + self._settings.rotate) % 360
        return ChangeDetector(self._settings.region, rotation)

    def decode_packet(
        self, packet: Packet, is_idle: bool, arrival_time: float | None = None
    ) -> Iterator[Frame]:
        """Yield any frames that are due. A live packet's `arrival_time` becomes its timestamp."""
        if self.codec.name == "hevc" and self._keyframe_time is None and not packet.is_keyframe:
            return  # This decoder would predict from gray reference frames.
        now = self._record_packet(packet, arrival_time)
        if self._backlog is None:
            yield from self._decode_in_sequence(packet, is_idle, now)
        elif not is_idle or self._sizes.has_risen() or not self._can_skip(now):
            yield from self._replay_backlog(packet)
        elif packet.is_keyframe and now - self._comparison_time >= MIN_KEYFRAME_INTERVAL:
            yield from self._check_keyframe(packet, now)
        else:
            self._backlog.append(packet)

    def drain_frames(self) -> Iterator[Frame]:
        """Yield the remaining frames at the end of the stream."""
        yield from self._replay_backlog(None)

    def _record_packet(self, packet: Packet, arrival_time: float | None) -> float:
        self._timeline.add_packet(packet, arrival_time)
        now = self._timeline.latest_time
        if packet.is_keyframe:
            if self._keyframe_time is not None:
                self._keyframe_interval = now - self._keyframe_time
            self._keyframe_time = now
        else:
            self._sizes.add_packet(now, packet.size)
        return now

    def _can_skip(self, now: float) -> bool:
        if self._keyframe_time is None or len(self._backlog or ()) >= MAX_BACKLOG_PACKETS:
            return False
        interval = max(self._keyframe_interval, now - self._keyframe_time)
        return interval <= MAX_UNOBSERVED_DURATION or self._sizes.is_conclusive(
            self.codec.pixel_count
        )

    def _decode_in_sequence(self, packet: Packet, is_idle: bool, now: float) -> Iterator[Frame]:
        max_fps = self._settings.max_fps or math.inf
        is_optional = self._timeline.reference_gap <= 1 / (MIN_FPS_FRACTION * max_fps)
        frames = list(self._decode_frames(packet, is_optional))
        if not is_idle or self.codec.name not in SKIPPABLE_CODECS:
            self._still_since = math.inf
        elif frames and now - self._comparison_time >= COMPARISON_INTERVAL:
            self._comparison_time = now
            if self._detector.detect_change(frames[-1].load_luma()) or self._still_since > now:
                self._still_since = now
            if now - max(self._still_since, self._resume_time) >= MIN_STILL_DURATION:
                self._sizes.calibrate_threshold(self._still_since)
                self._backlog = [] if self._can_skip(now) else None
        yield from map(self._make_frame, frames)

    def _check_keyframe(self, packet: Packet, now: float) -> Iterator[Frame]:
        keyframe = self.codec.decode_keyframe(packet)
        if keyframe is None or not self._detector.confirm_still(keyframe.load_luma()):
            yield from self._replay_backlog(packet)
            return
        self.codec.reset()
        self._backlog, self._delivered_pts, self._comparison_time = [packet], packet.pts, now
        self._sizes.calibrate_threshold(self._still_since)
        yield Frame(*self._timeline.skip_to_keyframe(), keyframe.load_image)

    def _replay_backlog(self, last_packet: "Packet | None") -> Iterator[Frame]:
        """Decode the backlog, and yield its frames from the first one that shows a change."""
        packets, self._backlog = self._backlog or [], None
        self._resume_time, has_changed = self._timeline.latest_time, False
        for packet in packets:
            for decoded in self._decode_frames(packet):
                frame = self._make_frame(decoded)
                if has_changed or self._detector.detect_change(decoded.load_luma()):
                    has_changed = frame.is_replayed = True
                    self._still_since = self._resume_time
                    yield frame
        yield from map(self._make_frame, self._decode_frames(last_packet))

    def _decode_frames(
        self, packet: "Packet | None", is_optional: bool = False
    ) -> Iterator[DecodedFrame]:
        for decoded in self.codec.decode_packet(packet, is_optional):
            if self._delivered_pts is None or decoded.pts > self._delivered_pts:
                self._delivered_pts = None
                yield decoded

    def _make_frame(self, decoded: DecodedFrame) -> Frame:
        return Frame(*self._timeline.pop_frame(decoded.pts), decoded.load_image)
