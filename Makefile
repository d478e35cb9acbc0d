# Short cuts. CMake's presets do the building.

.PHONY: all analysis-packages demo quick test test-pytorch test-all soak figures gpu-kit gpu-check cores-check package dist lint clean
# The targets share one build directory, and Ninja already uses every core.
.NOTPARALLEL:

all:
	@scripts/install-packages product
	cmake --preset product
	cmake --build --preset product

# `tutti check` and `tutti simulate` need these. A system may lack them, and still run the demo.
analysis-packages:
	-@scripts/install-packages analysis

demo: analysis-packages all
	build/bin/tutti demo

test:
	@scripts/install-packages product analysis test
	cmake --preset release
	cmake --build --preset release
	ctest --preset release
	scripts/check_skips.py build

quick:
	@scripts/install-packages product test dev
	cmake --preset dev
	cmake --build --preset dev
	ctest --preset dev

# This and `lint` need micromamba.
test-pytorch:
	@scripts/install-packages product test
	scripts/check-pytorch build-pytorch install test

# The MPIs and bindings beyond Debian's, Slurm, the packages, Arm, and PyPI's newest PyTorch. It needs micromamba.
test-all:
	@scripts/install-packages product analysis test wide
	scripts/install-hosts build-hosts
	cmake --preset wide
	cmake --build --preset wide
	ctest --preset wide
	scripts/check_skips.py build
	cmake --preset aarch64
	cmake --build --preset aarch64
	ctest --preset aarch64
	TORCH=pypi scripts/check-pytorch build-pytorch-pypi install test

CALLS = 10000000
SEED = 1
soak:
	@scripts/install-packages product analysis test
	cmake --preset release
	cmake --build --preset release
	scripts/soak.py build --calls=$(CALLS) --seed=$(SEED)

# FIGURES='cluster pytorch' measures only those whose command has one of these words. It needs micromamba.
figures:
	@scripts/install-packages product analysis test figures
	scripts/install-hosts build-hosts openmpi5 mpich5 mvapich intel
	OPTIMIZE=-O3 scripts/check-pytorch build-pytorch install
	cmake --preset release
	cmake --build --preset release --target all benchmarks
	benchmarks/figures.py $(FIGURES)

gpu-kit:
	@scripts/install-packages product analysis test
	cmake --preset release
	cmake --build --preset release
	scripts/gpu-kit build build-gpu/kit.tar.gz

# With a kit that was brought from another machine it builds nothing, and needs no network.
gpu-check cores-check: $(if $(wildcard build-gpu/kit.tar.gz),$(if $(wildcard build),gpu-kit),gpu-kit)
	scripts/$@ build-gpu/kit.tar.gz

package: all
	cd build && cpack

# build-dist/tutti-VERSION-ARCH.tar.gz. It needs micromamba.
dist:
	scripts/dist build-dist

lint:
	@scripts/install-packages product analysis test lint
	cmake --preset release
	scripts/lint build
	scripts/check-pytorch build-pytorch install lint

clean:
	rm -rf build build-*
