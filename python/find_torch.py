"""Prints where this interpreter's PyTorch has its headers and libraries, as lines of CMake."""

import sys

import torch
from torch.utils import cpp_extension

if not torch.distributed.is_available() or not torch.compiled_with_cxx11_abi():
    sys.exit(f"PyTorch {torch.__version__} lacks torch.distributed or the C++11 ABI; install another build")

for name, value in {
    "TORCH_VERSION": torch.__version__,
    "TORCH_INCLUDE_DIRS": ";".join(cpp_extension.include_paths()),
    "TORCH_LIBRARY_DIRS": ";".join(cpp_extension.library_paths()),
}.items():
    print(f"set({name} [==[{value}]==])")
