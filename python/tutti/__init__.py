"""Tutti's backend for torch.distributed on CPUs: `import tutti`, then `init_process_group("tutti")`."""

from tutti._built_for import REINSTALL, TORCH_VERSION, WHY_NO_BACKEND

if WHY_NO_BACKEND:
    raise ImportError(
        f"tutti was built without its PyTorch backend, since {WHY_NO_BACKEND}; MPI programs need no import, "
        f"only `tutti run`. For the backend, mend that and {REINSTALL}"
    )

import torch

if torch.__version__ != TORCH_VERSION:
    raise ImportError(f"tutti was built for PyTorch {TORCH_VERSION}, and this is {torch.__version__}; {REINSTALL}")

from tutti._backend import Description, describe, register

__all__ = ["Description", "describe"]

register()
