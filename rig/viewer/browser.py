"""Opens the viewer for a person, and never for a script."""

import os
import sys
import webbrowser
from threading import Thread


def open_in_browser(url: str) -> None:
    """Only from a terminal, and with a desktop: a text browser would take the terminal over."""
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    has_desktop = sys.platform in ("darwin", "win32") or any(map(os.environ.get, variables))
    if has_desktop and sys.stdout.isatty():
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
