"""Times opsmith against PyTorch, ONNX Runtime and oneDNN. See bench/run."""
