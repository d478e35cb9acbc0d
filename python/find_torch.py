"""Prints, as lines of CMake, where PyTorch has its headers and libraries, or why it cannot be used."""

import importlib.util

OLDEST = "2.9"


def facts() -> dict[str, str]:
    if importlib.util.find_spec("torch") is None:
        return {"WHY_NO_BACKEND": "PyTorch was not installed, or an installer other than pip isolated the build"}

    import torch
    from torch.utils import cpp_extension

    if torch.__version__ < OLDEST:  # it compares as a version
        return {"WHY_NO_BACKEND": f"PyTorch {torch.__version__} is older than {OLDEST}"}
    if not torch.distributed.is_available() or not torch.compiled_with_cxx11_abi():
        return {"WHY_NO_BACKEND": f"PyTorch {torch.__version__} lacks torch.distributed or the C++11 ABI"}
    return {
        "TORCH_VERSION": torch.__version__,
        "TORCH_INCLUDE_DIRS": ";".join(cpp_extension.include_paths()),
        "TORCH_LIBRARY_DIRS": ";".join(cpp_extension.library_paths()),
    }


for name, value in facts().items():
    print(f"set({name} [==[{value}]==])")
