"""What a guest says to the host: a line of JSON for each frame. Nothing that comes out of a sandbox is trusted."""

import base64
import io
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter

from .guest.work_folder import MAX_ANSWER, MAX_OUTPUTS

MAX_FRAME = 64 << 20


def _inside(name: str) -> str:
    if {"", ".."} & set(name.split("/")):
        raise ValueError(f"{name!r} is outside the working directory")
    return name


# Pydantic's own type skips what is not base64, which would turn a garbled answer into a wrong one.
Base64Bytes = Annotated[bytes, AfterValidator(lambda data: base64.b64decode(data, validate=True))]


class _WithBody(BaseModel):
    """Its body follows its line as plain bytes, since base64 would copy each screenshot several times more."""

    size: int = Field(default=0, ge=0, le=MAX_FRAME)
    body: bytes = b""


class Request(_WithBody):
    """An HTTP request that the program made."""

    type: Literal["request"] = "request"
    id: int
    method: str
    path: str
    content_type: str = "application/json"


class ProgramResponse(_WithBody):
    """The program's answer to a request that we forwarded to it."""

    type: Literal["served"] = "served"
    id: int
    status: int
    content_type: str
    out_of_memory: bool


class Exit(BaseModel):
    """How the program ended, and what it left."""

    type: Literal["exit"] = "exit"
    code: int
    answer: Base64Bytes | None
    files: dict[Annotated[str, AfterValidator(_inside)], Base64Bytes]
    log: Base64Bytes
    out_of_memory: bool
    out_of_disk: bool = False
    deserted: bool
    """It stopped waiting for a reply."""
    reusable: bool = False
    """Nothing of the episode is left in the sandbox."""

    @property
    def oversize(self) -> bool:
        return len(self.answer or b"") > MAX_ANSWER or sum(map(len, self.files.values())) > MAX_OUTPUTS


class Ready(BaseModel):
    """The warm parent has made its imports."""

    type: Literal["ready"] = "ready"
    problem: str | None


class Fault(BaseModel):
    """The guest itself broke, or is gone."""

    type: Literal["fault"] = "fault"
    message: str


Frame = Request | ProgramResponse | Exit | Ready | Fault
_FRAME = TypeAdapter[Frame](Annotated[Frame, Field(discriminator="type")])


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def frames(chunks: Iterator[bytes]) -> Iterator[Frame]:
    """Raises ValueError at the first line that is too long, or is no frame."""
    stream = io.BufferedReader(_Stream(chunks))
    while (line := stream.readline(MAX_FRAME + 1)).endswith(b"\n"):
        frame = _FRAME.validate_json(line)
        if isinstance(frame, _WithBody):
            frame.body = stream.read(frame.size)
            if len(frame.body) < frame.size:
                return
        yield frame
    if len(line) > MAX_FRAME:
        raise ValueError(f"a frame is over {MAX_FRAME} bytes")
