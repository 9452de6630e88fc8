"""Network addresses as people type them."""

import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

from manyseek.errors import InputError

DEFAULT_PORT = 7447


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """HOST or HOST:PORT, with an IPv6 host in brackets."""
        try:
            parts = urlsplit(f"//{text.strip()}")
            if not parts.hostname or parts.netloc != text.strip() or set(text.strip()) & set("@;, "):
                raise ValueError
            host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname
            return cls(host, DEFAULT_PORT if parts.port is None else parts.port)
        except ValueError as error:
            raise InputError(f"{text!r} is not an address. Write HOST or HOST:PORT, like 10.0.0.2:7447.") from error

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:  # a name, which may come to mean any host
            return False

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
