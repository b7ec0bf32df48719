"""The model table, the networks and the model file. Only the modules that build networks import torch."""
