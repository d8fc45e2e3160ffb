"""`kvision demo`: the main jobs, on samples that come with the package."""

from importlib.resources import files
from pathlib import Path

import click

from vision.cli.output import print_text
from vision.cli.startup import quick_start


@click.command("demo")
@click.option(
    "--out",
    default="kvision-demo",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where the picture and the store go.",
)
def command(out: Path) -> None:
    """Read the plates in a sample picture, and tag a sample video."""
    with quick_start():
        from vision.batch import output_folder
        from vision.media.pictures import load_picture, save_picture
        from vision.plates import read_plates
        from vision.plates.annotate import annotate
        from vision.recorder import tag_video

    samples = Path(str(files("vision.media_samples")))
    marked, store = output_folder(out) / "street.plates.jpg", out / "store"

    picture = load_picture(samples / "street.jpg")
    plates = read_plates(picture)
    save_picture(marked, annotate(picture, plates))
    print_text("Plates in street.jpg:")
    for plate in plates:
        print_text(f"  {plate.text}  {plate.confidence:.0%}  {plate.region}, {plate.color}")
    print_text(f"  Annotated picture: {marked}")

    video = tag_video(samples / "gate.mp4", store=store, camera="gate")
    print_text(f"\nEvents in the {video.duration:.0f} s of gate.mp4:")
    for event in video.events:
        texts = " ".join(vehicle.plate.text for vehicle in event.plates)
        print_text(f"  {event.kind} from {event.start:.1f} to {event.end:.1f} s  {texts}")
        print_text(f"  Clip: {event.clip}")
    print_text(f"\nNext: kvision search --store {store}\n      kvision serve --store {store}")
