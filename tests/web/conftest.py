import shutil
from contextlib import ExitStack

import httpx
import pytest

from tests.media.footage import walks, write_video
from vision.store.writing import Store
from vision.web import Server


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "store") as store:
        yield store


@pytest.fixture
def serve(store):
    """Start a real server for the store, and return it with a client."""
    with ExitStack() as cleanup:

        def start(**options):
            server = cleanup.enter_context(Server(store.folder, **options))
            server.start()
            address = httpx.URL(server.url).copy_with(host="127.0.0.1")
            client = httpx.Client(base_url=address, trust_env=False, timeout=120)
            return server, cleanup.enter_context(client)

        yield start


@pytest.fixture
def client(serve):
    return serve()[1]


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """Return a function that puts six seconds of video into a clip's file."""
    folder = tmp_path_factory.mktemp("videos")

    def fill(clip, codec="libx264"):
        if not (video := folder / f"{codec}.mp4").exists():
            write_video(video, walks((0, 6)), 6, codec=codec, sound="aac")
        shutil.copyfile(video, clip)
        return clip

    return fill
