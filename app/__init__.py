"""The window. It shows state and starts jobs; the algorithms are in `uavdetect`."""
