"""Versioned JSON documents."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from uavdetect.errors import BadFile, first_complaint
from uavdetect.files import read_text, write_atomically


class Record(BaseModel):
    """A JSON document that users keep. The default of `format` is the newest version that this release reads.

    A later version only adds fields, whose defaults say what the earlier files meant.
    """

    format: int = 1

    @classmethod
    def parse(cls, text: str, source: Path) -> Self:
        try:
            fields = json.loads(text)
            version = fields.get("format") if isinstance(fields, dict) else None
            newest = cls.model_fields["format"].default
            if isinstance(version, int) and version > newest:
                raise BadFile(source, f"was written by a newer UAV Detect (format {version}); upgrade to open it")
            return cls.model_validate(fields).model_copy(update={"format": newest})
        except ValidationError as error:
            raise BadFile(source, f"is damaged ({first_complaint(error)})") from None
        except (ValueError, RecursionError) as error:
            raise BadFile(source, f"is damaged ({error})") from None

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_text(path), path)

    def write(self, path: Path, durable: bool = True) -> None:
        write_atomically(path, f"{json.dumps(self.model_dump(mode='json'), indent=1)}\n".encode(), durable)
