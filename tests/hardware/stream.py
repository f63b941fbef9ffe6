"""A camera on the loopback: an MJPEG stream of whatever it is shown."""

import contextlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2


class Stream:
    def __init__(self):
        self._viewers = viewers = []
        self._closed = closed = threading.Event()

        class Viewer(BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
                self.connection.settimeout(1)
                viewers.append(self.connection)
                closed.wait()

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Viewer)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def show(self, picture):
        jpeg = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
        part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
        for viewer in list(self._viewers):
            try:
                viewer.sendall(part)
            except OSError:
                self._drop(viewer)

    def hang_up(self):
        for viewer in list(self._viewers):
            self._drop(viewer)

    def _drop(self, viewer):
        self._viewers.remove(viewer)
        with contextlib.suppress(OSError):
            viewer.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._closed.set()
        self._server.shutdown()
        with contextlib.suppress(OSError):
            self._server.server_close()
