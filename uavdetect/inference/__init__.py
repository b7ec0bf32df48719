"""Running trained models: the runtimes, the video pipeline and its outputs."""
