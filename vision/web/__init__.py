"""The review page, and the JSON API behind it."""

from vision.web.app import create_app
from vision.web.server import Server

__all__ = ["Server", "create_app"]
