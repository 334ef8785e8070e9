"""A command's own door to the proxy, and the variables that lead programs there."""

import re
import socket
from collections.abc import Mapping

from arreio.core.patterns import lazy_pattern
from arreio.safety.permissions.fetchers import installs_packages
from arreio.safety.sandbox.destinations import Refusal
from arreio.safety.sandbox.inside import PrivateNetwork, listening
from arreio.safety.sandbox.splice import Listener

_LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0,.localhost"
_LOCAL_PORT = lazy_pattern(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):(\d{2,5})")
# Each of these would otherwise be a question that nobody's work needs.
_QUIET = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "npm_config_update_notifier": "false", "DO_NOT_TRACK": "1"}


class Door:
    """A port for each command, so that a question names the right one and "once" covers no other."""

    def __init__(self, network: PrivateNetwork | None, refusal: Refusal, ports: set[int]) -> None:
        """Without a private `network`, it is on the host's loopback. `ports` lists the open doors."""
        self._network = network
        self._refusal = refusal
        self._ports = ports
        self._listener = Listener(network.new_socket() if network else socket.socket(), 0, self._serve)
        ports.add(self._listener.port)

    def variables(self, command: str, environment: Mapping[str, str]) -> dict[str, str]:
        address = f"http://127.0.0.1:{self._listener.port}"
        direct = "" if self._may_mean_the_host(command, environment) else _LOOPBACK
        lower = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), address) | {"no_proxy": direct}
        return (
            _QUIET
            | lower
            | {name.upper(): each for name, each in lower.items()}
            | {"NODE_USE_ENV_PROXY": "1"}
        )

    def close(self) -> None:
        self._listener.close()
        self._ports.discard(self._listener.port)

    def _may_mean_the_host(self, command: str, environment: Mapping[str, str]) -> bool:
        """Tests of a project's own servers go wrong through a proxy, so loopback is otherwise direct."""
        if not self._network:
            return False
        if installs_packages(command):
            return True
        named = set(map(int, _LOCAL_PORT.findall(command)))
        for name in re.findall(r"\$\{?(\w+)", command):
            named.update(map(int, _LOCAL_PORT.findall(environment.get(name, ""))))
        return bool(named and (named & listening("self").keys()) - self._network.ports().keys())

    def _serve(self, client: socket.socket) -> None:
        from arreio.safety.sandbox.proxy import serve

        serve(client, self._refusal, self._network)
