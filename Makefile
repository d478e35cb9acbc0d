# Short cuts. CMake's presets do the building.

.PHONY: all demo test lint clean
# The targets share one build directory, and Ninja already uses every core.
.NOTPARALLEL:

all:
	cmake --preset product
	cmake --build --preset product

demo:
	@scripts/install-packages product
	cmake --preset product
	cmake --build --preset product --target demo

test:
	@scripts/install-packages product test
	cmake --preset release
	cmake --build --preset release
	ctest --preset release

lint:
	@scripts/install-packages product test lint
	cmake --preset release
	scripts/lint build

clean:
	rm -rf build build-asan build-tsan
