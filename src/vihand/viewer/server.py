"""A viser server that keeps camera images on this host."""

import contextlib
import io
from typing import Any
from urllib.parse import urlsplit

import viser

HOST = "127.0.0.1"
_LOCAL_NAMES = (HOST, "localhost", "::1")


class LocalServer(viser.ViserServer):
    """Takes the next free port if `port` is in use, and any free port for 0."""

    def __init__(self, port: int) -> None:
        with contextlib.redirect_stdout(io.StringIO()):  # viser prints a banner regardless.
            super().__init__(host=HOST, port=port, label="vihand", verbose=False)
        self._websock_server.on_client_connect(self._refuse_other_sites)
        self.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.get_port()}"

    def stop(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            super().stop()

    def request_share_url(self, verbose: bool = True) -> None:
        """Does nothing. viser's own would open a public tunnel at any client's request."""

    def _refuse_other_sites(self, _: Any) -> None:
        """Browsers let every web site open a WebSocket to 127.0.0.1, and viser accepts them all."""
        for connection in self._websock_server._live_connections.values():
            headers = connection.request.headers if connection.request else {}
            origin = urlsplit(headers.get("Origin", ""))
            if origin.hostname not in _LOCAL_NAMES or origin.netloc != headers.get("Host"):
                connection.transport.abort()
