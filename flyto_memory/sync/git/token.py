"""Sends a token in the form that the server takes: GitHub and most forges want Basic, and other servers Bearer."""

from __future__ import annotations

import base64
import contextlib
import os
import re
from urllib.parse import unquote

from flyto_memory.folder.atomic import replace_file
from flyto_memory.sync.git.addresses import Addresses
from flyto_memory.sync.git.process import Settings

_HTTP = r"(?i)(https?)://(?:([^/:@]*)[^/]*@)?(\[[^\]/]*\]|[^/:]*)"
_ANY_USER = "x-access-token"
_TAKES_BEARER = "takes-bearer"


class Token:
    """A token for one remote. The form that last worked is noted in `directory`, and tried first."""

    def __init__(self, token: str, url: str, addresses: Addresses, directory: str) -> None:
        scheme, user, host = _parts(url)
        self._urls = [
            address
            for address in dict.fromkeys(addresses)
            if _parts(address)[2] == host and _parts(address)[0] in (scheme, "https")
        ]
        login = base64.b64encode(f"{unquote(user) or _ANY_USER}:{token}".encode()).decode()
        self._credentials = {"Basic": login, "Bearer": token}
        self._note = os.path.join(directory, _TAKES_BEARER)
        self.secrets = (login, token)

    def forms(self) -> list[str]:
        return sorted(self._credentials, reverse=os.path.exists(self._note))

    def remember(self, form: str) -> None:
        with contextlib.suppress(OSError):
            if form == "Bearer":
                replace_file(self._note, b"")
            else:
                os.unlink(self._note)

    def settings(self, form: str) -> Settings:
        """Git's settings for sending the token in this form, to its own host alone."""
        return [
            setting
            for url in self._urls
            for setting in (
                # An empty value drops the headers and helpers set before it, which would send a second login.
                (f"http.{url}.extraHeader", ""),
                (f"http.{url}.extraHeader", f"Authorization: {form} {self._credentials[form]}"),
                ("credential.helper", ""),
                # After a redirect, git would send the header to the new host.
                ("http.followRedirects", "false"),
            )
        ]


def _parts(url: str) -> tuple[str, str, str]:
    """The scheme, user and host of an HTTP address; empty for any other."""
    found = re.match(_HTTP, url)
    return (found[1].lower(), found[2] or "", found[3].lower()) if found else ("", "", "")
