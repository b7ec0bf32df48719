"""A small RTSP camera on loopback: H.264 over TCP, with a password."""

import base64
import itertools
import socket
import socketserver
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av

USER, PASSWORD = "guard", "s3cr@t/#pw"
RATE, MAX_PAYLOAD = 25, 1400
SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
SDP += "a=fmtp:96 packetization-mode=1\r\na=control:video\r\n"


class Camera(socketserver.ThreadingTCPServer):
    """`picture` gives the RGB picture of a frame number. The count goes on from one connection to the next."""

    daemon_threads = True

    def __init__(self, picture):
        super().__init__(("127.0.0.1", 0), _Session)
        self.picture, self.sent, self.sessions, self.refusals = picture, -1, [], 0
        self.name = f"rtsp://127.0.0.1:{self.server_address[1]}"
        self.address = self.name.replace("//", f"//{USER}:{PASSWORD}@") + "/main"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def hang_up(self):
        for connection in self.sessions:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.shutdown()
        self.hang_up()
        self.server_close()


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        with suppress(OSError):
            while request := self.rfile.readline().decode():
                lines = iter(lambda: self.rfile.readline().decode().strip(), "")
                headers, method = dict(line.split(": ", 1) for line in lines), request.split()[0]
                status, extra, body = "200 OK", "Session: 1\r\n", SDP * (method == "DESCRIBE")
                if headers.get("Authorization") != f"Basic {login}":
                    self.server.refusals += "Authorization" in headers
                    status, extra, body = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n', ""
                elif method == "SETUP":
                    extra += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                head = f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{extra}Content-Length: {len(body)}\r\n\r\n"
                self.wfile.write((head + body).encode())
                if method == "PLAY":
                    self.server.sessions.append(self.connection)
                    self._play()

    def _play(self):
        encoder, sequence, began = av.CodecContext.create("libx264", "w"), itertools.count(), time.monotonic()
        encoder.height, encoder.width = self.server.picture(0).shape[:2]
        encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, RATE)
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10", "crf": "16"}
        for count in itertools.count():
            time.sleep(max(0, began + count / RATE - time.monotonic()))
            frame = av.VideoFrame.from_ndarray(self.server.picture(self.server.sent + 1), "rgb24")
            frame.pts = count
            units = b"".join(map(bytes, encoder.encode(frame))).split(b"\0\0\1")[1:]
            payloads = [part for unit in units for part in _fragments(unit.rstrip(b"\0"))]
            for place, payload in enumerate(payloads, 1):
                last = 128 * (place == len(payloads))
                packet = (
                    struct.pack("!BBHII", 128, last | 96, next(sequence) % 65536, count * 90000 // RATE, 1) + payload
                )
                self.wfile.write(struct.pack("!cBH", b"$", 0, len(packet)) + packet)
            self.server.sent += 1


def _fragments(unit):
    if len(unit) <= MAX_PAYLOAD:
        return [unit]
    starts = range(1, len(unit), MAX_PAYLOAD)
    return [
        bytes([unit[0] & 0xE0 | 28, 128 * (start == 1) | 64 * (start == starts[-1]) | unit[0] & 31])
        + unit[start : start + MAX_PAYLOAD]
        for start in starts
    ]
