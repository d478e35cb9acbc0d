# These tests share the options and fixtures of the command's tests.
from tools.conftest import (  # noqa: F401
    _work_in_an_empty_folder,
    build,
    copy_of_tutti,
    pytest_addoption,
    pytest_generate_tests,
    tutti,
)
