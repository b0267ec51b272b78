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
      - jax~=0.10.2
      - mypy~=2.5.0
      - nanobind~=3.1
      - numba~=0.68.1
      - onnx~=1.24.0
      - onnxruntime~=1.32.0
      - onnxscript~=0.7.2
      - paddlepaddle~=3.3.1
      - pytest~=9.2
      - ruff~=0.17.8
      - scikit-build-core~=1.2
