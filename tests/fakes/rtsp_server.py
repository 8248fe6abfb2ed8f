"""An RTSP camera on loopback, which sends H.264 over interleaved TCP (RFC 2326 and RFC 6184)."""

import base64
import itertools
import re
import socketserver
import struct
import threading
import time
from http.client import parse_headers

MAX_PAYLOAD_BYTES = 1400
CLOCK_RATE = 90_000
SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
    "a=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:track0\r\n"
)


def _fragment_access_unit(access_unit):
    for unit in filter(None, re.split(b"\0?\0\0\1", access_unit)):
        if len(unit) <= MAX_PAYLOAD_BYTES:
            yield unit
            continue
        for start in range(1, len(unit), MAX_PAYLOAD_BYTES):
            end = start + MAX_PAYLOAD_BYTES
            flags = (start == 1) << 7 | (end >= len(unit)) << 6
            yield bytes([unit[0] & 0xE0 | 28, flags | unit[0] & 0x1F]) + unit[start:end]


class RtspServer(socketserver.ThreadingTCPServer):
    """Plays `access_units` (Annex B, without B frames) in a loop, from the start for each client.

    None in that list sends nothing for one frame. `state` is "playing", "frozen" or "down".
    """

    daemon_threads = True

    def __init__(self, access_units, fps, credentials=None):
        super().__init__(("127.0.0.1", 0), _Session)
        self.access_units, self.fps, self.credentials = access_units, fps, credentials
        self.state, self.play_time = "playing", None
        self.url = f"rtsp://127.0.0.1:{self.server_address[1]}/door"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.state = "down"
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        while self.server.state == "playing" and (line := self.rfile.readline()):
            method, headers = line.split()[0], parse_headers(self.rfile)
            status, fields, body = "200 OK", "Session: 1\r\n", ""
            token = base64.b64encode((self.server.credentials or "").encode()).decode()
            if token and headers["Authorization"] != f"Basic {token}":
                status, fields = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n'
            elif method == b"DESCRIBE":
                body = SDP
            elif method == b"SETUP":
                fields += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            fields += f"CSeq: {headers['CSeq']}\r\nContent-Length: {len(body)}\r\n"
            self.wfile.write(f"RTSP/1.0 {status}\r\n{fields}\r\n{body}".encode())
            if method == b"PLAY":
                self.send_video()
                return

    def send_video(self):
        server, sequence_numbers = self.server, itertools.count()
        server.play_time = start_time = time.monotonic()
        is_frozen = False
        for index, access_unit in enumerate(itertools.cycle(server.access_units)):
            time.sleep(max(0, start_time + index / server.fps - time.monotonic()))
            if server.state == "down":
                return
            is_frozen |= server.state == "frozen"
            payloads = [] if is_frozen else list(_fragment_access_unit(access_unit or b""))
            for count, payload in enumerate(payloads, 1):
                marker, sequence = count == len(payloads), next(sequence_numbers) & 0xFFFF
                ticks = round(index * CLOCK_RATE / server.fps)
                packet = struct.pack(">BBHII", 0x80, marker << 7 | 96, sequence, ticks, 1) + payload
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
