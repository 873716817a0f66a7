"""A throwaway IMAP server on loopback. It runs under one unprivileged user, so it needs no root."""

import grp
import imaplib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import trustme

from support.folders import wait_for
from support.postgres import OWNER
from support.servers import free_port

PASSWORD = 'ge"heim\\1'
_CONFIGURATION = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
protocols = imap
listen = 127.0.0.1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{home}/mail/%u
mail_fsync = never
ssl_cert = <{home}/server.pem
ssl_key = <{home}/server.pem
auth_mechanisms = {mechanisms}
auth_failure_delay = 0
auth_username_chars =
passdb {{
  driver = passwd-file
  mechanisms = plain login
  args = {home}/users
}}
{tokens}
userdb {{
  driver = static
  args = uid={user} gid={group} allow_all_users=yes
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
_TOKENS = "passdb {{\n  driver = oauth2\n  mechanisms = xoauth2 oauthbearer\n  args = {home}/oauth2.conf\n}}"


def program():
    found = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
    return found if found and Path("/usr/lib/dovecot/imap").exists() else None


class Dovecot:
    """`token_info` is the URL that vouches for a token, which is appended to it."""

    def __init__(self, mechanisms="plain", token_info=None):
        self.home, self.port, self.tls_port = Path(tempfile.mkdtemp(prefix="vorgang-imap-")), free_port(), free_port()
        authority, self._passwords = trustme.CA(), {}
        authority.cert_pem.write_to_path(self.home / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.home / "server.pem")
        (self.home / "users").touch()
        (self.home / "oauth2.conf").write_text(f"tokeninfo_url = {token_info}\nusername_attribute = user\n")
        names = {
            "user": OWNER.get("user") or pwd.getpwuid(os.geteuid()).pw_name,
            "group": OWNER.get("group") or grp.getgrgid(os.getegid()).gr_name,
            "tokens": _TOKENS.format(home=self.home) if token_info else "",
        }
        (self.home / "dovecot.conf").write_text(_CONFIGURATION.format(**vars(self), **names, mechanisms=mechanisms))
        if OWNER:
            shutil.chown(self.home, OWNER["user"])
        self.start()

    def start(self):
        command = [program(), "-F", "-c", self.home / "dovecot.conf"]
        self._process = subprocess.Popen(command, cwd=self.home, start_new_session=True, **OWNER)
        wait_for(self._answers)

    def _answers(self):
        assert self._process.poll() is None, "Dovecot has stopped"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 30) as line:
            return line.recv(4) == b"* OK"

    def stop(self):
        """With its children, which would go on serving open sessions for half a minute."""
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        (self.home / "run/master.pid").unlink(missing_ok=True)

    def account(self, password=PASSWORD):
        user = f"user{len(self._passwords)}"
        self._passwords[user] = password
        (self.home / "users").write_text("".join(f"{u}:{{PLAIN}}{p}\n" for u, p in self._passwords.items()))
        wait_for(lambda: self._knows(user))  # the file is read again at most once a second
        return user

    def _knows(self, user):
        with suppress(imaplib.IMAP4.error), self.session(user):
            return True

    @contextmanager
    def session(self, user):
        with imaplib.IMAP4("127.0.0.1", self.port, 30) as client:
            client.authenticate("PLAIN", lambda _: f"\0{user}\0{self._passwords[user]}".encode())
            yield client

    def deliver(self, user, *mails, mailbox="INBOX", arrived=None):
        with self.session(user) as client:
            for raw in mails:
                assert client.append(mailbox, None, arrived, raw)[0] == "OK"

    def connection(self, user, more="tls: none", login=None):
        port = self.tls_port if "tls: tls" in more else self.port
        login = login or f"password: '{self._passwords[user]}'"
        return f"{{type: imap, host: 127.0.0.1, port: {port}, user: {user}, {login}, poll: 0.1s, {more}}}"

    def close(self):
        self.stop()
        shutil.rmtree(self.home, ignore_errors=True)
