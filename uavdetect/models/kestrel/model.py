"""Training Kestrel. The verifier learns from the targets, and from the search's own false alarms in each batch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, grid_sample, smooth_l1_loss
from torchvision.ops import box_iou

from uavdetect.dataset.batches import IGNORED
from uavdetect.dataset.tiles import COARSE_SCALE, MAX_TARGET_SIDE
from uavdetect.models.backbones import timm_backbone
from uavdetect.models.blocks import cell_centres
from uavdetect.models.info import ModelInfo
from uavdetect.models.kestrel.geometry import CROP_CONTEXT, MIN_CROP_SIDE, SEARCH_STRIDE, TYPICAL_SIDE
from uavdetect.models.kestrel.network import Search, Verifier
from uavdetect.models.table import BackboneSpec
from uavdetect.models.trainable import Exportable, Trainable

TARGET_SHARE = 0.65  # of the verifier's batch, at most
RANDOM_ALARMS = 0.05  # of the tiles give a crop from anywhere, so that the verifier also knows plain sky
SEARCH_LIMIT = 1.25 * MAX_TARGET_SIDE  # a longer target is left to a coarser level
CLEAR_IOU = 0.1  # a candidate that overlaps no target by more is a false alarm
LABEL_SMOOTHING = 0.1


class Kestrel(Trainable):
    def __init__(self, info: ModelInfo, backbone: BackboneSpec) -> None:
        super().__init__(info)
        self.search = Search()
        self.verifier = Verifier(timm_backbone(backbone), info.input_size, len(info.classes))

    @property
    def backbone(self) -> nn.Module:  # type: ignore[override]
        return self.verifier.backbone

    def networks(self) -> dict[str, Exportable]:
        side = self.info.input_size
        crops = torch.zeros(3, side, side, dtype=torch.uint8), torch.full((3,), 32.0)
        return {
            "search": Exportable(self.search, (torch.zeros(1, 128, 160, dtype=torch.uint8),), free_axes=((1, 2),)),
            "verifier": Exportable(self.verifier, crops, free_axes=((0,), (0,))),
        }

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        tiles, targets = batch["pictures"], batch["targets"]
        scales, faithful = batch["scales"], ~batch["posed"][targets[:, 0].long()]
        fine, coarse = self.search(tiles).chunk(2, dim=1)
        maps = torch.where(scales[:, None, None, None] < COARSE_SCALE, coarse, fine)
        with torch.autocast(tiles.device.type, enabled=False):
            centres, sizes = (targets[:, 2:4] + targets[:, 4:]) / 2, targets[:, 4:] - targets[:, 2:4]
            findable = ((centres >= 0) & (centres < tiles.shape[-1])).all(1) & (sizes.amax(1) <= SEARCH_LIMIT)
            findable &= targets[:, 1] != IGNORED
            search_loss = _search_loss(maps, targets[:, 0].long(), centres, sizes, findable, faithful)

            # Always as many crops as tiles: each new batch size would have its kernels built again.
            chosen = findable.nonzero()[:, 0]
            chosen = chosen[torch.randperm(len(chosen), device=chosen.device)[: int(len(tiles) * TARGET_SHARE)]]
            guessed_centres, guessed_sizes = _jittered(centres[chosen], sizes[chosen])
            alarm_tiles, alarm_centres, alarm_sizes, valid = _false_alarms(
                maps.detach(), targets, len(tiles) - len(chosen)
            )
            crop_tiles = torch.cat([targets[chosen, 0].long(), alarm_tiles])
            crop_centres = torch.cat([guessed_centres, alarm_centres])
            crop_sides = (torch.cat([guessed_sizes, alarm_sizes]).amax(1) * CROP_CONTEXT).clamp(min=MIN_CROP_SIDE)
            crops = _crops(tiles[crop_tiles], crop_centres, crop_sides, self.info.input_size)

        verdicts = self.verifier(crops, crop_sides / scales[crop_tiles])
        count = len(chosen)
        hits, side = verdicts[:count], crop_sides[:count, None]
        present = (torch.arange(len(verdicts), device=verdicts.device) < count).float()
        wanted_box = torch.cat(
            [(centres[chosen] - guessed_centres) / side, (sizes[chosen].clamp(min=1) / side).log()], 1
        )
        box = smooth_l1_loss(hits[:, 1:5], wanted_box, beta=0.03, reduction="none") * hits.new_tensor([3, 3, 1.5, 1.5])
        box = box[:, :2].sum() + box[faithful[chosen], 2:].sum()
        kinds = cross_entropy(hits[:, 5:], targets[chosen, 1].long(), reduction="sum", label_smoothing=LABEL_SMOOTHING)
        return {
            "search": search_loss,
            "object": binary_cross_entropy_with_logits(verdicts[:, 0], present, torch.cat([present[:count], valid])),
            "box": box / max(count, 1),
            "class": kinds / max(count, 1),
        }


def _search_loss(
    maps: Tensor, tile: Tensor, centres: Tensor, sizes: Tensor, findable: Tensor, faithful: Tensor
) -> Tensor:
    """Focal loss against a bump at each target, and the box from the cells near its top."""
    outputs = maps.flatten(2).transpose(1, 2)  # (B, cells, 5)
    offsets = centres[:, None] - cell_centres(maps) * SEARCH_STRIDE  # (N, cells, 2)
    spread = (sizes / 6).clamp(min=SEARCH_STRIDE / 2)[:, None]
    distance = (offsets / spread).square().sum(-1) / 2
    bumps = (distance.amin(1, keepdim=True) - distance).exp() * findable[:, None]
    logits = outputs[..., 0]
    rows = tile[:, None].expand_as(bumps)
    wanted = torch.zeros_like(logits).scatter_reduce(0, rows, bumps, "amax")
    # A target that is cut off or shrunk away is neither to be found nor a false alarm.
    cut_off = ~findable & (sizes.amax(1) <= SEARCH_LIMIT)
    covered = (offsets.abs() < sizes[:, None] / 2 + SEARCH_STRIDE).all(-1) & cut_off[:, None]
    counted = (torch.zeros_like(logits).scatter_reduce(0, rows, covered.float(), "amax") == 0) | (wanted > 0.1)
    heat = (logits.sigmoid() - wanted).square() * binary_cross_entropy_with_logits(logits, wanted, reduction="none")

    target, cell = (bumps > 0.3).nonzero(as_tuple=True)
    size = sizes[target].clamp(min=1)
    predicted = outputs[tile[target], cell]
    position_error = (predicted[:, 1:3] * SEARCH_STRIDE - offsets[target, cell]).abs() / size.clamp(min=16)
    size_error = (predicted[:, 3:] - (size / TYPICAL_SIDE).log()).abs()
    box = (position_error.sum() + size_error[faithful[target]].sum() / 2) / max(len(target), 1)
    return (heat * counted).sum() / findable.sum().clamp(min=len(maps) / 4) + box


def _jittered(centres: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Err as the search does, or now and then as much as a track whose target swerved."""
    side = sizes.amax(1, keepdim=True)
    far = torch.rand_like(side) < 0.25
    shift = torch.where(far, 0.8 * (torch.rand_like(centres) - 0.5), 0.07 * torch.randn_like(centres))
    # The guessed size must say little of the true one, or the verifier would echo it and a track's box would drift.
    guessed = sizes * (0.25 * torch.randn_like(side)).exp()
    guessed = guessed.where(torch.rand_like(side) > 0.15, SEARCH_LIMIT * (1 - torch.rand_like(side) / 2))
    return centres + shift * side.clamp(min=TYPICAL_SIDE), guessed.clamp(max=SEARCH_LIMIT)


def _false_alarms(maps: Tensor, targets: Tensor, count: int) -> tuple[Tensor, ...]:
    """Return the tiles, centres and sizes of `count` of the search's hottest wrong candidates, one a tile at most.

    Last comes which of them count: a tile that its target fills has none to give.
    """
    outputs = maps.flatten(2).transpose(1, 2)
    noise = torch.randn_like(outputs[..., 0])
    anywhere = torch.rand_like(noise[:, :1]) < RANDOM_ALARMS
    heat, cell = torch.where(anywhere, noise, outputs[..., 0] + 0.3 * noise).topk(48)
    picked = outputs.gather(1, cell[..., None].expand(-1, -1, 5))
    centres = (cell_centres(maps)[cell] + picked[..., 1:3]) * SEARCH_STRIDE
    sizes = (picked[..., 3:] + 0.4 * torch.randn_like(picked[..., :1])).clamp(-3, 1.2).exp() * TYPICAL_SIDE

    tile, truth = targets[:, 0].long(), targets[:, None, 2:]
    boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], -1)[tile]  # (N, 48, 4)
    overlap = box_iou(boxes, truth)[..., 0]
    # A speck's own neighbourhood is left alone, but part of a large target is a false alarm.
    true_side = (truth[..., 2:] - truth[..., :2]).amax(-1)
    off_centre = (centres[tile] - (truth[..., :2] + truth[..., 2:]) / 2).abs().amax(-1)
    own_side = sizes[tile].amax(-1).clamp(min=TYPICAL_SIDE)
    near = (off_centre < 0.6 * torch.maximum(own_side, true_side)) & (true_side < 2.5 * own_side)
    on_target = torch.zeros_like(heat).index_add(0, tile, (near | (overlap > CLEAR_IOU)).float()) > 0
    heat, best = heat.masked_fill(on_target, -torch.inf).max(1)
    heat, tiles = heat.topk(count)
    return tiles, centres[tiles, best[tiles]], sizes[tiles, best[tiles]], heat.isfinite()


def _crops(tiles: Tensor, centres: Tensor, sides: Tensor, size: int) -> Tensor:
    steps = (torch.arange(size, device=tiles.device) + 0.5) / size - 0.5
    along = (centres[:, None] + steps[None, :, None] * sides[:, None, None]) * (2 / tiles.shape[-1]) - 1
    grid = torch.stack(torch.broadcast_tensors(along[:, None, :, 0], along[:, :, None, 1]), dim=-1)
    return grid_sample(tiles[:, None].float(), grid, padding_mode="border", align_corners=False)[:, 0].round()
