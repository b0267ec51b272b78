# What the tests and the benchmarks need beyond Debian's packages. PyPI's
# PyTorch brings gigabytes of CUDA, and Debian's oneDNN is too old to be fair.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4
  - onednn=3.13
  - pytorch-cpu=2.13
  - pip
  - pip:
      - jax
      - mypy
      - nanobind~=3.1
      - onnx~=1.24.0
      - onnxruntime~=1.32.0
      - paddlepaddle~=3.3.1
      - pytest
      - ruff
      - scikit-build-core~=1.1
