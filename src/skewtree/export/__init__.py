"""The exports (SQL, Python, ONNX, DOT, SVG and PNG), and checking them against `predict`."""
