"""Models for other programs: ONNX and OpenVINO."""
