"""From labelled pictures to training batches. NumPy and OpenCV only."""
