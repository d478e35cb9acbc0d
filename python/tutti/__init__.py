"""Tutti's backend for torch.distributed on CPUs: `import tutti`, then `init_process_group("tutti")`."""

import torch

from tutti._built_for import TORCH_VERSION

if torch.__version__ != TORCH_VERSION:
    raise ImportError(
        f"tutti was built for PyTorch {TORCH_VERSION}, and this is {torch.__version__}; "
        "install it again, with pip's --force-reinstall --no-deps --no-cache-dir"
    )

from tutti._backend import Description, describe, register

__all__ = ["Description", "describe"]

register()
