"""A one-network model with its resizing and padding in front, so that an export takes any picture as it is."""

import torch
from torch import Tensor, nn

from uavdetect.dataset.mosaic import PADDING_GREY
from uavdetect.models.table import model_spec
from uavdetect.models.trainable import Exportable, SinglePass, Trainable


class WholePicture(nn.Module):
    """(1, H, W, 3) uint8 RGB -> (1, N, 5 + classes): xyxy in that picture, a presence logit, class logits."""

    def __init__(self, model: SinglePass) -> None:
        super().__init__()
        self.model, self._family = model, model_spec(model.info.architecture).family

    def forward(self, picture: Tensor) -> Tensor:
        info, step = self.model.info, self._family.side_step
        height, width = sizes = picture.shape[1:3]
        pixels = picture[0]
        if not info.full_resolution:
            longest = torch.sym_max(height, width)
            sizes = [torch.sym_max(1, (2 * side * info.input_size + longest) // (2 * longest)) for side in sizes]  # type: ignore[assignment]
            pixels = _resampled(_resampled(pixels, sizes[0]).transpose(0, 1), sizes[1]).transpose(0, 1).round()
        down, across = ((side + step - 1) // step * step if self._family.takes_crops else step for side in sizes)
        padded = nn.functional.pad(pixels.float(), (0, 0, 0, across - sizes[1], 0, down - sizes[0]), value=PADDING_GREY)
        rows = self.model.candidates(padded[None])
        scale = [
            torch.full((1,), whole) / torch.full((1,), part) for whole, part in ((width, sizes[1]), (height, sizes[0]))
        ]
        return torch.cat([rows[..., :4] * torch.cat(scale * 2), rows[..., 4:]], dim=-1)


def export_networks(model: Trainable) -> dict[str, tuple[Exportable, list[str]]]:
    """With the names of their inputs."""
    networks = model.networks()
    if isinstance(model, SinglePass):
        example = torch.zeros(1, 487, 651, 3, dtype=torch.uint8)
        return {name: (Exportable(WholePicture(model), (example,), ((1, 2),)), ["picture"]) for name in networks}
    return {
        name: (each, ["picture"] if len(each.example) == 1 else ["crops", "sides"]) for name, each in networks.items()
    }


def _resampled(pixels: Tensor, length: int) -> Tensor:
    """Along the first axis, as `pictures.resized` does: areas are averaged to shrink, and interpolated to grow.

    ONNX's own Resize has no such averaging. Places are whole numbers, which no runtime rounds to half precision.
    """
    old = pixels.shape[0]
    before, after = torch.full((), old), torch.full((), length)
    shrinks, places = before > after, torch.arange(length)[:, None]
    middles = (2 * places + 1) * before + after  # in units of 1 / (2 * length), from half a pixel before the edge
    first = torch.where(shrinks, places * before // after, middles // (2 * after) - 1)
    taps = first + torch.arange(old // length + 2)
    shared = torch.minimum((places + 1) * before, (taps + 1) * after) - torch.maximum(places * before, taps * after)
    near = 2 * after - (middles - 2 * after * (taps + 1)).abs()
    weights = torch.where(shrinks, shared, near).clamp(min=0).float()
    taken = pixels.index_select(0, torch.minimum(taps, before - 1).clamp(min=0).flatten()).float()
    return (taken.unflatten(0, taps.shape) * (weights / weights.sum(1, keepdim=True))[..., None, None]).sum(1)
