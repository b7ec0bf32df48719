"""What to score, and how."""

from pydantic import BaseModel, ConfigDict, Field

from uavdetect.inference.settings import Device
from uavdetect.project.split_lists import Split

DEFAULT_TARGET = "drone"


class EvaluateSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    split: Split | None = Field(None, title="Split", description="By default test, or val where test is empty.")
    video: bool = Field(
        False, title="Video scores", description="Also run through the clips' videos, to count alarms and passes."
    )
    false_alarms: float = Field(
        10, ge=0, le=100_000, title="False alarms an hour", description="The budget at which models are compared."
    )
    target: str | None = Field(
        None, title="Target", description="The class that raises alarms. By default drone, or else the commonest."
    )
    keep_trained: bool = Field(
        False, title="Keep trained frames", description="Also score footage that a model trained on, which flatters it."
    )
    device: Device = Field("auto", title="Device", description="'auto' takes a CUDA GPU if there is one.")
