"""An SMTP server that keeps each e-mail as JSON in a folder, and refuses some recipients.

python3 mail_server.py PORT FOLDER
"""

import email
import email.policy
import json
import signal
import sys
from pathlib import Path
from typing import Any

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class Keeper:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def handle_RCPT(
        self, _server: Any, _session: Any, envelope: Any, address: str, _options: Any
    ) -> str:
        if address.startswith("nobody@"):
            return "550 no such user"
        if (self.folder / ".full").exists():
            return "452 insufficient storage"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server: Any, _session: Any, envelope: Any) -> str:
        mail: Any = email.message_from_bytes(envelope.content, policy=email.policy.default)
        kept = {
            "to": envelope.rcpt_tos,
            "id": mail["Message-ID"],
            "subject": mail["Subject"],
            "body": mail.get_body().get_content(),
            "files": {
                part.get_filename(): part.get_payload(decode=True).decode()
                for part in mail.iter_attachments()
            },
        }
        draft = self.folder / ".draft"
        draft.write_text(json.dumps(kept))
        draft.rename(self.folder / f"{len(list(self.folder.glob('*.json'))):06}.json")
        return "250 kept"


def check_login(_server: Any, _session: Any, _envelope: Any, _mechanism: str, login: Any) -> Any:
    return AuthResult(success=(login.login, login.password) == (b"heptad", b"right"), handled=False)


if __name__ == "__main__":
    Controller(
        Keeper(Path(sys.argv[2])),
        hostname="127.0.0.1",
        port=int(sys.argv[1]),
        ready_timeout=90,
        authenticator=check_login,
        auth_required=True,
        auth_require_tls=False,
    ).start()
    signal.pause()
