from .reader import PlateReader as PlateReader
from .reader import read_plates as read_plates
