"""The sizes that Kestrel's training and detection agree on, in pixels of the picture or pyramid level at hand."""

SEARCH_STRIDE = 8  # between the cells of the search's output
SEARCH_MULTIPLE = 16  # of its input's sides
PYRAMID_STEP = 4  # each level is this many times smaller than the one before
CROP_CONTEXT = 1.15  # a crop's side over its box's long side
MIN_CROP_SIDE = 48  # all small targets are seen at one scale, so their size in pixels is a clue
TYPICAL_SIDE = 24.0  # sizes are predicted as a multiple of this
