"""Help with labelling: following a box, interpolating, and proposals from a model."""
