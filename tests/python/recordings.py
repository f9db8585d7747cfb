"""Opens a session's recordings with readers that are not tabwire's, and prints what they hold."""

import json
import sys
from pathlib import Path

import av
from haralyzer import HarParser

har, trace, film = sys.argv[1:]
requests = [
    [entry.request.method, entry.url, entry.status, entry.response.raw_entry["content"].get("text")]
    for page in HarParser.from_file(har).pages
    for entry in page.entries
]
events = json.loads(Path(trace).read_text())["traceEvents"]
marks = [event["name"] for event in events if event["name"].startswith("mark-")]
colours = []
with av.open(film) as container:
    for frame in container.decode(video=0):
        pixel = bytes(frame.reformat(8, 8, "rgb24").planes[0])[:3]
        colour = "".join(name for name, level in zip("rgb", pixel, strict=True) if level > 127)
        if colours[-1:] != [colour]:
            colours.append(colour)
    size = [frame.width, frame.height]
print(json.dumps({"requests": requests, "marks": marks, "colours": colours, "size": size}))
